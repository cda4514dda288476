"""From a frame's columns to the arrays that training and scoring read."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from pryless.models.collaborative import inputs
from pryless.models.collaborative.inputs import Array, Category, Frame
from pryless.models.collaborative.options import Columns, Options
from pryless.models.collaborative.slots import Levels, Slots
from pryless.models.threads import in_threads

BINS = 8
FARTHEST = 1e4  # standard deviations; keeps single-precision sums finite
THREADED_ROWS = 50_000


@dataclass
class Rows:
    levels: Array  # the categories, then each feature's bin
    slots: Array  # one for each family
    features: Array  # standardised, after a first column for the intercept
    targets: Array

    def __len__(self) -> int:
        return len(self.levels)

    def __getitem__(self, rows: slice | Array) -> "Rows":
        return Rows(self.levels[rows], self.slots[rows], self.features[rows], self.targets[rows])


@dataclass
class Table:
    """A frame's checked columns. Reading one is the only step that can refuse a frame."""

    categories: list[Category]
    features: Array

    @classmethod
    def read(cls, frame: Frame, columns: Columns, options: Options, n_jobs: int | None = None) -> "Table":
        names = columns.categories(options.identities)
        inputs.require(frame, [*names, *columns.features])
        if len(frame) < THREADED_ROWS:
            categories = [inputs.category(frame, name) for name in names]
        else:
            categories = in_threads(lambda name: inputs.category(frame, name), names, n_jobs)
        return cls(categories, inputs.features(frame, columns.features))

    def take(self, rows: Array) -> "Table":
        """These rows, without the values that only other rows have."""
        categories = []
        for category in self.categories:
            used, codes = np.unique(category.codes[rows], return_inverse=True)
            categories.append(Category([category.values[code] for code in used], codes))
        return Table(categories, self.features[rows])


def labelled_table(
    frame: Frame,
    columns: Columns,
    options: Options,
    y: ArrayLike,
    weight: ArrayLike | None,
    offset: ArrayLike | None,
    n_jobs: int | None = None,
) -> tuple[Table, Array]:
    """A frame and its targets, without the rows of no weight: those must leave no trace, not even a count."""
    table = Table.read(frame, columns, options, n_jobs)
    targets = inputs.targets(len(frame), y, weight, offset)
    if targets[:, inputs.WEIGHT].all():
        return table, targets
    kept = np.flatnonzero(targets[:, inputs.WEIGHT])
    return table.take(kept), targets[kept]


@dataclass
class Encoder:
    columns: Columns
    options: Options
    levels: Levels
    slots: Slots
    centre: Array
    scale: Array
    knots: Array  # each feature's quantiles, once standardised

    @classmethod
    def start(cls, table: Table, columns: Columns, options: Options) -> "Encoder":
        """An encoder that knows the features' ranges, and so far no level."""
        values = table.features
        # With no intercept, a feature at zero must add nothing.
        centre = values.mean(axis=0) * bool(options.intercept)
        away = np.abs(values - np.median(values, axis=0))
        # By its deviation alone, a rare flag would be blown up and so escape shrinkage.
        usual_step = away.sum(axis=0) / np.maximum(np.count_nonzero(away, axis=0), 1)
        scale = np.maximum(np.sqrt(np.mean((values - centre) ** 2, axis=0)), usual_step / 2)
        constant = (usual_step == 0) | (scale == 0)
        scale[constant] = np.maximum(np.abs(values[0, constant]), 1)
        knots = (np.quantile(values, np.linspace(0, 1, BINS + 1), axis=0, method="lower") - centre) / scale
        levels = Levels([{} for _ in table.categories], 1 + BINS * len(centre))
        return cls(columns, options, levels, Slots(np.zeros((0, 3), np.int32)), centre, scale, knots.T.astype("f4"))

    @cached_property
    def categories(self) -> list[str]:
        return self.columns.categories(self.options.identities)

    @cached_property
    def sides(self) -> tuple[range, range, range]:
        """The positions of the columns whose vectors make up the user's, the patient's and the context's."""
        identities = self.options.identities
        first_patient = len(self.columns.user_side(identities))
        first_context = first_patient + len(self.columns.patient_side(identities))
        users, patients = range(first_patient), range(first_patient, first_context)
        if not self.options.pooling:
            users, patients = users[:identities], patients[:identities]
        return users, patients, range(first_context, len(self.categories))

    @cached_property
    def id_columns(self) -> Array:
        return np.array([side[0] for side in self.sides[:2] if self.options.identities], np.int32)

    @cached_property
    def n_factors(self) -> int:
        return int(self.options.n_factors) if all(self.sides[:2]) else 0

    def family_names(self) -> list[str]:
        binned = [f"{name} (feature)" if name in self.categories else name for name in self.columns.features]
        names = [*self.categories, *binned]
        return [" x ".join(str(names[column]) for column in dict.fromkeys(family)) for family in self.slots.families]

    def rows(self, levels: Array, features: Array, targets: Array | None = None) -> Rows:
        """Rows with targets are about to be learned, so their cells are added. Others change nothing."""
        if targets is None:
            return Rows(levels, self.slots.find(levels), features, np.zeros((len(levels), 3), np.float32))
        return Rows(levels, self.slots.add(levels), features, targets)

    def encode(self, table: Table, add: bool) -> tuple[Array, Array]:
        count, width = table.features.shape
        features = np.empty((count, 1 + width), np.float32)
        features[:, 0] = bool(self.options.intercept)
        levels = np.empty((count, len(table.categories) + width), np.int32)
        for column, category in enumerate(table.categories):
            levels[:, column] = (self.levels.add if add else self.levels.find)(column, category)
        if width:
            features[:, 1:] = np.clip((table.features - self.centre) / self.scale, -FARTHEST, FARTHEST)
            bins = sum(features[:, 1:] > edge for edge in self.knots.T[1:-1])
            levels[:, -width:] = 1 + BINS * np.arange(width) + bins
        return levels, features
