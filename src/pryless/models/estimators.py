"""The local outlier factor and its pairwise mean as scikit-learn estimators."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from pryless.models.lof import Outlierness
from pryless.models.neighbours import Floats
from pryless.models.pairwise import pairwise_lof, weighted_pairs
from pryless.models.reference import Reference
from pryless.models.scaling import Scaler

_LARGEST = 1e150
"""Beyond this a squared distance overflows."""
_STRIPS_UP_TO = 10
"""In the plane, strips on one thread beat the tree on several while k is small."""
_REFIT = "Fit again after setting novelty=True."


class _Detector(OutlierMixin, BaseEstimator):  # type: ignore[misc]
    n_neighbors: int
    threshold: float
    novelty: bool
    scores_: Floats
    offset_: float

    def _fit(self, points: Floats) -> Outlierness:
        raise NotImplementedError

    def _score(self, points: Floats) -> Floats:
        raise NotImplementedError

    def _checked(self, X: ArrayLike, reset: bool) -> Floats:
        finite = "allow-nan" if self.__sklearn_tags__().input_tags.allow_nan else True
        points: Floats = validate_data(self, X, dtype=np.float64, reset=reset, ensure_all_finite=finite)
        if (np.abs(points) > _LARGEST).any():
            raise ValueError(f"Values beyond {_LARGEST:g} are too large to measure. Scale them first.")
        return points

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Score the rows of X against each other."""
        if not isinstance(self.n_neighbors, Integral) or self.n_neighbors < 1:
            raise ValueError(f"n_neighbors must be a whole number of 1 or more, not {self.n_neighbors!r}.")
        if not isinstance(self.threshold, Real) or not self.threshold > 0:
            raise ValueError(f"threshold must be a number above 0, not {self.threshold!r}.")
        points = self._checked(X, reset=True)
        if len(points) <= self.n_neighbors:
            raise ValueError(
                f"n_neighbors={self.n_neighbors} needs more rows than that, but n_samples={len(points)}. Lower it."
            )
        self.scores_, self.density_, self.radius_ = self._fit(points)
        self.offset_ = -self.threshold
        return self

    def fit_predict(self, X: ArrayLike, y: None = None) -> NDArray[np.int64]:
        """-1 for the rows of X that score above the threshold, and 1 for the others."""
        return np.where(self.fit(X).scores_ > self.threshold, -1, 1)

    def score_samples(self, X: ArrayLike) -> Floats:
        """Minus the score of each new row, since in scikit-learn lower is stranger. Needs `novelty=True`."""
        check_is_fitted(self, "scores_")
        if not self.novelty:
            raise ValueError("Scoring new rows needs novelty=True. The fitted rows' own scores are in scores_.")
        return -self._score(self._checked(X, reset=False))

    def decision_function(self, X: ArrayLike) -> Floats:
        """Negative for the new rows that are outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> NDArray[np.int64]:
        """-1 for the new rows that are outliers, and 1 for the others."""
        return np.where(self.decision_function(X) < 0, -1, 1)


class LocalOutlierFactor(_Detector):
    """The local outlier factor (Breunig et al., 2000), by Euclidean distance over unscaled columns.

    Every point tied at the k-distance is a neighbour, and identical points each count. A point among more than
    k identical ones scores 1, and a point beside such a crowd scores 2.

    Parameters
    ----------
    n_neighbors : the k, not counting the point itself.
    threshold : a score above this is an outlier.
    novelty : whether new rows can be scored against the fitted ones.
    n_jobs : threads; all cores by default.

    Attributes
    ----------
    scores_, density_, radius_ : for each fitted row, its score (higher is stranger), its local reachability
        density and its k-distance.

    Examples
    --------
    >>> LocalOutlierFactor(n_neighbors=2).fit([[0], [1], [2], [3], [30]]).scores_.round(1).tolist()
    [1.0, 1.0, 1.0, 1.0, 18.3]
    """

    def __init__(
        self, n_neighbors: int = 5, *, threshold: float = 2.0, novelty: bool = False, n_jobs: int | None = None
    ) -> None:
        self.n_neighbors = n_neighbors
        self.threshold = threshold
        self.novelty = novelty
        self.n_jobs = n_jobs

    _reference: Reference | None

    def _fit(self, points: Floats) -> Outlierness:
        k, self._reference = int(self.n_neighbors), None
        if points.shape[1] == 2 and k <= _STRIPS_UP_TO and not self.novelty:
            score, density, radius = pairwise_lof(points, k, n_jobs=self.n_jobs).mean
            return Outlierness(score, np.where(np.isnan(density), np.inf, density), radius)
        self._reference, result = Reference.fit(points, k, self.n_jobs)
        return result

    def _score(self, points: Floats) -> Floats:
        if self._reference is None:
            raise ValueError(_REFIT)
        return self._reference.score(points, self.n_jobs)


class PairwiseLOF(_Detector):
    """The mean local outlier factor over all pairs of scaled columns (Boddy et al., 2019).

    Parameters
    ----------
    n_neighbors, threshold, novelty, n_jobs : as for `LocalOutlierFactor`.
    scaling : "minmax", "zscore" or "decimal". NaN first takes its column's median.
    decimals : round to this many places before scaling. Profiles use 3, so that floating-point noise doesn't
        turn identical points into very close ones.
    weights : one for each column; a pair counts by the product of its two.

    Attributes
    ----------
    scores_, density_, radius_ : for each fitted row, the means over the pairs (in which they are finite).
    pairs_, pair_scores_ : the pairs of column numbers, and each row's score in each of them.

    Examples
    --------
    >>> rows = [[0, 0, 1], [1, 1, 0], [2, 1, 1], [3, 2, 0], [30, 9, 1]]
    >>> PairwiseLOF(n_neighbors=2).fit_predict(rows).tolist()
    [1, 1, 1, 1, -1]
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        scaling: str = "minmax",
        decimals: int | None = None,
        weights: Sequence[float] | None = None,
        threshold: float = 2.0,
        novelty: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors = n_neighbors
        self.scaling = scaling
        self.decimals = decimals
        self.weights = weights
        self.threshold = threshold
        self.novelty = novelty
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, points: Floats) -> Outlierness:
        if points.shape[1] < 2:
            raise ValueError("Pairs need two or more columns, but n_features=1. Use LocalOutlierFactor.")
        self._scaler = Scaler.fit(points, self.scaling, self.decimals)
        scaled, k = self._scaler.apply(points), int(self.n_neighbors)
        result = pairwise_lof(scaled, k, self.weights, self.n_jobs)
        self.pairs_, self.pair_scores_ = result.pairs, result.by_pair.T
        self._references = [Reference.fit(scaled[:, pair], k, self.n_jobs)[0] for pair in self.pairs_ if self.novelty]
        return result.mean

    def _score(self, points: Floats) -> Floats:
        if not self._references:
            raise ValueError(_REFIT)
        scaled, (pairs, shares) = self._scaler.apply(points), weighted_pairs(points.shape[1], self.weights)
        scores = [fitted.score(scaled[:, p], self.n_jobs) for fitted, p in zip(self._references, pairs, strict=True)]
        return np.asarray(np.average(scores, axis=0, weights=shares))
