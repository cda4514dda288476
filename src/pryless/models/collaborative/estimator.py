"""The collaborative filter under scikit-learn's conventions."""

import os
from dataclasses import asdict, fields
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state

from pryless.errors import Refusal
from pryless.models.collaborative.inputs import Array, Frame, as_text
from pryless.models.collaborative.model import Model
from pryless.models.collaborative.options import Columns, Options
from pryless.models.collaborative.training import train
from pryless.output import opened

_OPTIONS = [field.name for field in fields(Options) if field.name not in ("seed", "intercept")]


class CollaborativeFilter(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Predicts a yes-or-no label for pairs, such as a user and a patient, as a sum of terms.

        logit = w . features + user vector . patient vector + biases + base   (Menon et al.)
                + each cell's history + a small tree term                     (unless `plain`)

    Parameters
    ----------
    user, patient : str
        The columns of IDs in a pandas or Polars frame. 7 and "7" are the same ID.
    user_groups, patient_groups : list of str, optional
        Columns that pool IDs, read from each row. An unseen ID is scored from its groups.
    features : list of str, optional
        Numeric columns, in any units.
    context : str, optional
        A column of relations. Each has its own latent interaction, shrunk towards the shared one.
    n_factors : int, default 16
        The length of the latent vectors.
    n_epochs : int, optional
        Passes over the rows. By default they stop when held-out rows stop improving.
    shrinkage : float, optional
        The prior precision of every term. By default each kind of term's is picked from the training rows.
    loss : {"logistic", "square"}
    identities : bool, default True
        False is the groups-only mode, for labels that would let IDs simply be memorised.
    pooling : bool, default True
        False leaves groups their biases, but no vectors.
    group_pairs : bool, default True
        A bias for each pair of groups seen together.
    plain : bool, default False
        True gives the paper's model: no histories, curves or trees.
    trees : bool, default True
        Allow the tree term. It is kept only if it helps on held-out rows.
    random_state : int, RandomState or None, default 0
    n_jobs : int, optional
        Threads; by default one for each core. The model is the same with any number.

    Attributes
    ----------
    classes_ : the two labels, sorted. The second is the one whose logit is modelled.
    n_epochs_ : the passes that were made.
    shrinkage_ : the prior precision of each kind of bias.
    coef_ : each feature's straight-line weight, in its own units.

    Examples
    --------
    >>> import polars as pl
    >>> frame = pl.DataFrame({"user": ["ann", "bob"] * 10, "patient": list("pqrst") * 4})
    >>> model = CollaborativeFilter().fit(frame, [1, 0] * 10)
    >>> model.predict(pl.DataFrame({"user": ["ann", "bob"], "patient": ["new", "new"]})).tolist()
    [1, 0]
    """

    def __init__(
        self,
        user: str = "user",
        patient: str = "patient",
        *,
        user_groups: list[str] | None = None,
        patient_groups: list[str] | None = None,
        features: list[str] | None = None,
        context: str | None = None,
        n_factors: int = 16,
        n_epochs: int | None = None,
        shrinkage: float | None = None,
        loss: str = "logistic",
        identities: bool = True,
        pooling: bool = True,
        group_pairs: bool = True,
        plain: bool = False,
        trees: bool = True,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.user = user
        self.patient = patient
        self.user_groups = user_groups
        self.patient_groups = patient_groups
        self.features = features
        self.context = context
        self.n_factors = n_factors
        self.n_epochs = n_epochs
        self.shrinkage = shrinkage
        self.loss = loss
        self.identities = identities
        self.pooling = pooling
        self.group_pairs = group_pairs
        self.plain = plain
        self.trees = trees
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(
        self, X: Frame, y: ArrayLike, sample_weight: ArrayLike | None = None, offset: ArrayLike | None = None
    ) -> Self:
        """A weight counts as that many rows. An offset is a logit to start from, left out of the model's own."""
        labels = _labels(y)
        classes = _classes(labels)
        if len(classes) != 2:
            raise Refusal(f"Fitting needs labels of exactly two classes, but these have {len(classes)}.")
        positive = labels == classes[1]
        if sample_weight is not None and np.shape(sample_weight) == labels.shape:
            counted = positive[np.asarray(sample_weight) != 0]
            if counted.all() or not counted.any():
                raise Refusal("Fitting needs labels of two classes, but the weights leave at most one class.")
        return self._train(X, positive, classes, sample_weight, offset)

    def partial_fit(
        self,
        X: Frame,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:
        """Learn more rows without a refit. New IDs, a single row and a single class are all welcome.

        On an unfitted model this is `fit`. `classes` is needed only if that first batch has one class, not 0 or 1.
        """
        labels, fitted = _labels(y), self.__sklearn_is_fitted__()
        given = _classes(labels)
        named = given if classes is None else _classes(_labels(classes))
        known = self.model_.classes if fitted else named
        if len(known) == 1 and known[0] in (0, 1):
            known = np.array([0, 1], labels.dtype).tolist()
        if len(known) != 2:
            raise Refusal("The first batch needs labels of two classes, or `classes` naming the two.")
        if any(label not in known for label in given + named):
            raise Refusal(f"Each label must be {known[0]!r} or {known[1]!r}, the model's classes.")
        positive = labels == known[1]
        if not fitted:
            return self._train(X, positive, known, sample_weight, offset)
        self.model_.learn(X, positive, sample_weight, offset)
        return self

    def decision_function(self, X: Frame) -> Array:
        """The logit of the second class."""
        return self._fitted().logits(X, self.n_jobs)

    def predict_proba(self, X: Frame) -> Array:
        chance = expit(self.decision_function(X))
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Frame) -> Array:
        return np.asarray(self.classes_[(self.decision_function(X) > 0).astype(int)])

    def explain(self, X: Frame) -> Frame:
        """A column for each term, in a frame of the kind given. Each row sums to its logit."""
        terms = self._fitted().terms(X, self.n_jobs)
        return terms if isinstance(X, pl.DataFrame) else terms.to_pandas().set_axis(X.index)

    def similar_users(self, user: object, n: int = 10) -> pl.DataFrame:
        """The `id` and cosine `similarity` of the users nearest in latent space."""
        return self.similar(self._fitted().encoder.columns.user, user, n)

    def similar_patients(self, patient: object, n: int = 10) -> pl.DataFrame:
        return self.similar(self._fitted().encoder.columns.patient, patient, n)

    def similar(self, column: str, value: object, n: int = 10) -> pl.DataFrame:
        """The same for any column of IDs or groups."""
        return self._fitted().similar(column, value, n)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write arrays and JSON, in one step. The file names the IDs, so only its owner may read it."""
        data = self._fitted().to_bytes()
        with opened(Path(path)) as file:
            file.write(data)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        try:
            model = Model.from_bytes(Path(path).read_bytes())
        except Refusal as refusal:
            raise Refusal(f"{path}: {refusal}") from refusal
        columns, options = asdict(model.encoder.columns), model.encoder.options
        columns |= {name: list(names) or None for name, names in columns.items() if isinstance(names, tuple)}
        loaded = cls(**columns, **{name: getattr(options, name) for name in _OPTIONS}, random_state=options.seed)
        loaded.model_ = model
        return loaded

    @property
    def classes_(self) -> Array:
        return np.array(self._fitted().classes)

    @property
    def n_epochs_(self) -> int:
        return self._fitted().epochs

    @property
    def shrinkage_(self) -> dict[str, float]:
        model = self._fitted()
        return dict(zip(model.encoder.family_names(), model.factors.priors.tolist(), strict=True))

    @property
    def coef_(self) -> Array:
        return np.array(list(self._fitted().feature_weights().values()))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _fitted(self) -> Model:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError("This CollaborativeFilter is not fitted yet. Call fit first.")
        return self.model_

    def _train(
        self, frame: Frame, positive: Array, classes: list[Any], weight: ArrayLike | None, offset: ArrayLike | None
    ) -> Self:
        state = self.random_state
        seed = state if isinstance(state, Integral) and state >= 0 else check_random_state(state).randint(2**31)
        columns = Columns(**{field.name: getattr(self, field.name) for field in fields(Columns)})
        options = Options(seed=int(seed), **{name: getattr(self, name) for name in _OPTIONS})
        model = train(frame, positive, columns, options, weight, offset, self.n_jobs)
        model.classes = classes
        self.model_: Model = model
        return self


def _labels(y: ArrayLike) -> Array:
    labels = np.asarray(y)
    labels = labels[:, 0] if labels.shape[1:] == (1,) else labels
    if labels.ndim != 1:
        raise Refusal(f"Expected one label for each row, but got the shape {labels.shape}.")
    return labels


def _classes(labels: Array) -> list[Any]:
    try:
        classes: list[Any] = np.unique(labels).tolist()
    except TypeError:
        raise Refusal("Some labels are missing, or of another type than the rest. Drop or convert them.") from None
    if not all(as_text(label) for label in classes):
        raise Refusal("Some labels are missing or NaN. Drop those rows.")
    return classes
