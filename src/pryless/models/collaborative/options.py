"""What a model is told: which columns to read, and which terms to have."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real

from pryless.errors import Refusal

LOSSES = ("logistic", "square")
MAX_FACTORS = 1024


@dataclass(frozen=True)
class Columns:
    user: str = "user"
    patient: str = "patient"
    user_groups: Sequence[str] = ()
    patient_groups: Sequence[str] = ()
    features: Sequence[str] = ()
    context: str | None = None

    def __post_init__(self) -> None:
        for field in ("user_groups", "patient_groups", "features"):
            names = getattr(self, field)
            object.__setattr__(self, field, () if names is None else (names,) if isinstance(names, str) else (*names,))
        for names in (self.categories(), self.features):
            for name in names:
                if names.count(name) > 1:
                    raise Refusal(f"Column {name!r} is named twice. Give each column one part in the model.")

    def user_side(self, identities: bool = True) -> list[str]:
        return [self.user] * identities + [*self.user_groups]

    def patient_side(self, identities: bool = True) -> list[str]:
        return [self.patient] * identities + [*self.patient_groups]

    def categories(self, identities: bool = True) -> list[str]:
        context = [] if self.context is None else [self.context]
        return self.user_side(identities) + self.patient_side(identities) + context


@dataclass(frozen=True)
class Options:
    """See `CollaborativeFilter`. `intercept` defaults to having one unless training is given an offset."""

    n_factors: int = 16
    n_epochs: int | None = None
    shrinkage: float | None = None
    loss: str = "logistic"
    identities: bool = True
    pooling: bool = True
    group_pairs: bool = True
    plain: bool = False
    trees: bool = True
    intercept: bool | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("identities", "pooling", "group_pairs", "plain", "trees"):
            if (flag := getattr(self, name)) not in (False, True):
                raise Refusal(f"{name} must be True or False, not {flag!r}.")
            object.__setattr__(self, name, bool(flag))  # a grid search may give NumPy's
        if not (isinstance(self.n_factors, Integral) and 0 <= self.n_factors <= MAX_FACTORS):
            raise Refusal(f"n_factors must be a whole number from 0 to {MAX_FACTORS}, not {self.n_factors!r}.")
        if not (self.n_epochs is None or (isinstance(self.n_epochs, Integral) and self.n_epochs >= 1)):
            raise Refusal(f"n_epochs must be None or a whole number from 1 up, not {self.n_epochs!r}.")
        if not (self.shrinkage is None or (isinstance(self.shrinkage, Real) and 0 < self.shrinkage < math.inf)):
            raise Refusal(f"shrinkage must be None or a number above 0, not {self.shrinkage!r}.")
        if self.loss not in LOSSES:
            raise Refusal(f"loss must be 'logistic' or 'square', not {self.loss!r}.")
