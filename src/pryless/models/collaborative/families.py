"""Chooses which combinations of columns get a bias and a history for each of their cells."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

import numpy as np

from pryless.models.collaborative.descent import VALUE, all_slopes
from pryless.models.collaborative.encoding import Encoder, Rows
from pryless.models.collaborative.factors import Descent
from pryless.models.collaborative.inputs import Array
from pryless.models.collaborative.slots import Slots
from pryless.models.compiled import kernel

SAMPLE = 30_000
MOST_CATEGORY_PAIRS = 64
MOST_FEATURE_PAIRS = 12
MOST_TRIPLES = 6
MOST_CURVES = 24
MOST_COMBINED = 40  # features
CONVINCING = 3.5  # standard deviations
ROOM_TO_SPLIT = 6  # rows to a cell, on average, for a pair to be tried with a third column

Family = tuple[int, ...]


def choose_families(encoder: Encoder, levels: Array, features: Array, targets: Array) -> tuple[Array, Array]:
    """The families, single columns first, and the features that are worth a curve. The rows are in random order."""
    options, count = encoder.options, len(encoder.categories)
    groups = [column for column in range(count) if column not in encoder.id_columns]
    singles: list[Family] = [(column,) for column in range(count)]
    candidates = list(combinations(groups if options.plain else range(count), 2))
    candidates = [pair for pair in candidates if options.group_pairs or not set(pair) <= set(groups)]
    if options.plain and not candidates:
        return _as_array(singles), np.zeros(0, np.int64)

    sample = Rows(levels, levels, features, targets)[:SAMPLE]
    columns: list[Family] = [(column,) for column in range(levels.shape[1])]
    screen = _Screen(encoder, sample, columns)
    # The cells of the paper's group-by-group table stay even where today's rows make them look redundant.
    first_patient = len(encoder.columns.user_side(options.identities))
    across = [(a, b) for a, b in combinations(groups, 2) if a < first_patient <= b]
    pairs = screen.best((((a,), b) for a, b in candidates), MOST_CATEGORY_PAIRS, -np.inf, across)
    if options.plain:
        return _as_array(singles + pairs), np.zeros(0, np.int64)

    strongest = sorted(range(count, len(columns)), key=lambda column: -screen.effect(column))
    usable = [*range(count), *sorted(strongest[:MOST_COMBINED])]
    pairs += screen.best((((a,), b) for a, b in combinations(usable, 2) if b >= count), MOST_FEATURE_PAIRS, CONVINCING)
    triples = []
    if len(usable) > 2:
        screen = _Screen(encoder, sample, columns + pairs)
        roomy = [pair for pair in pairs if screen.cells(pair) * ROOM_TO_SPLIT < len(sample)]
        extended = {frozenset((*pair, third)): (pair, third) for pair in roomy for third in usable if third not in pair}
        triples = screen.best(extended.values(), MOST_TRIPLES, CONVINCING)
    return _as_array(singles + pairs + triples), np.array(sorted(strongest[:MOST_CURVES]), np.int64) - count


def _as_array(families: list[Family]) -> Array:
    return np.array([(*family, family[-1], family[-1])[:3] for family in families], np.int32).reshape(-1, 3)


class _Screen:
    """What a sum of some families' biases leaves unexplained."""

    def __init__(self, encoder: Encoder, sample: Rows, families: list[Family]) -> None:
        slots = Slots(_as_array(families))
        self.rows = replace(sample, slots=slots.add(sample.levels))
        additive = replace(encoder, slots=slots, options=replace(encoder.options, shrinkage=3.0, n_factors=0))
        self.factors = Descent(additive, [self.rows], 1.0).run(3)
        logits = self.factors.scores(additive, self.rows)[:, 0].copy()
        self.residuals, self.curvature = all_slopes(logits, sample.targets, self.factors.noise)
        self.slots = dict(zip(families, np.ascontiguousarray(self.rows.slots.T), strict=True))
        self.sizes = dict(zip(families, np.bincount(slots.family[1 : slots.size]), strict=True))
        self.orders = {family: _grouped(column) for family, column in self.slots.items()}
        self.slot_count = slots.size
        self.judged = {self._judge(family, family[-1]) for family in families}

    def cells(self, family: Family) -> int:
        return int(self.sizes[family])

    def effect(self, column: int) -> float:
        """The variance of a feature's straight line and bins together."""
        from_end = column - self.rows.levels.shape[1]
        line = self.rows.features[:, from_end] * self.factors.weights[from_end, VALUE]
        return float(np.var(line + self.factors.biases[self.slots[(column,)], VALUE]))

    def best(
        self, extensions: Iterable[tuple[Family, int]], most: int, least: float, wanted: Iterable[Family] = ()
    ) -> list[Family]:
        """Of families with one more column each, those in whose cells the residuals agree most."""
        ranked = []
        for family, column in extensions:
            verdict, extended = self._judge(family, column), tuple(sorted((*family, column)))
            # The same verdict means the same cells under other names.
            if verdict[0] > least and (verdict not in self.judged or extended in wanted):
                ranked.append((-verdict[0], extended))
                self.judged.add(verdict)
        return sorted(family for _, family in sorted(ranked)[:most])

    def _judge(self, family: Family, column: int) -> tuple[float, int]:
        first, second = self.slots[family], self.slots[(column,)]
        room, score = (np.zeros((len(first), 4)), np.zeros((2, self.slot_count), np.int32)), np.empty(1)
        cells = _agreement(self.orders[family], first, second, self.residuals, self.curvature, *room, score)
        return round(score.item(), 7), cells


def _grouped(slots: Array) -> Array:
    """The rows in order of slot, by a counting sort."""
    counts, order = np.bincount(slots), np.empty(len(slots), np.int32)
    _deal(slots, np.cumsum(counts) - counts, order)
    return order


@kernel
def _deal(slots: Array, starts: Array, order: Array) -> None:
    for row, slot in enumerate(slots):
        order[starts[slot]] = row
        starts[slot] += 1


@kernel
def _agreement(
    order: Array,
    first: Array,
    second: Array,
    residuals: Array,
    curvature: Array,
    sums: Array,
    seen: Array,
    score: Array,
) -> int:
    """Sets `score` to how far the residuals within a cell agree, in standard deviations. Returns how many cells."""
    latest, owner = seen[0], seen[1]
    cells = 0
    for row in order:  # grouped by the first column, so a cell is never met again once that changes
        if owner[second[row]] != first[row]:
            owner[second[row]], latest[second[row]] = first[row], cells
            cells += 1
        cell, residual = latest[second[row]], np.float64(residuals[row])
        sums[cell, 0] += residual
        sums[cell, 1] += residual**2
        sums[cell, 2] += residual**4
        sums[cell, 3] += curvature[row]
    products, variance = 0.0, 1e-12
    for cell in range(cells):
        total, squares, fourths, bend = sums[cell, 0], sums[cell, 1], sums[cell, 2], sums[cell, 3]
        products += (total**2 - squares) / (bend + 4)
        variance += 2 * max(squares**2 - fourths, 0.0) / (bend + 4) ** 2
    score[0] = products / np.sqrt(variance)
    return cells
