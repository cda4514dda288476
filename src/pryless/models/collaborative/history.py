"""How often each cell has been seen, and with what labels. Not in the paper.

A rare pairing is telling whatever its labels were, and no bias can say so.
"""

from dataclasses import dataclass

import numpy as np

from pryless.models.collaborative.encoding import Encoder, Rows
from pryless.models.collaborative.factors import base_rate
from pryless.models.collaborative.inputs import LABEL, WEIGHT, Array
from pryless.models.collaborative.slots import gather
from pryless.models.compiled import inlined, kernel

COUNT, TOTAL, POSITIVE = range(3)
SMALL_CELL = 24
BLOCKS = 10
CELL_SHAPES = 6
COMPANY_PRIOR = 2  # made-up rows of usual company


@dataclass
class History:
    """An ID's *company* is how usual its other rows are: whether a user keeps to popular patients, for example."""

    tallies: Array  # by slot: rows, their weight, and the positive part of it
    count_range: Array  # by family: the counts that training met, since nothing was learned about others
    usual: Array  # by family: the mean log count
    company: Array  # by ID's level and family: its rows' log counts, less the usual, summed
    owners: Array  # the positions of the ID columns
    rate: float
    first_rows: int
    rows: int

    @classmethod
    def of(cls, encoder: Encoder, rows: Rows, first_held_out: int) -> tuple["History", list[Array]]:
        """The history of all rows, and the shapes that the held-out rows get when they themselves are hidden."""
        tallies, seen = replay(rows.slots, rows.targets, encoder.slots.size, first_held_out)
        count_range = np.stack([seen[COUNT].min(axis=0), seen[COUNT].max(axis=0)])
        usual = np.log1p(seen[COUNT]).mean(axis=0)
        owners = encoder.id_columns
        company = np.zeros((encoder.levels.size, len(usual)), np.float32)
        _keep_company(company, rows.levels, owners, rows.slots, np.log(np.maximum(tallies[:, COUNT], 1)), usual)
        history = cls(tallies, count_range, usual, company, owners, base_rate(rows.targets), len(rows), len(rows))
        held, shapes = rows[first_held_out:], history._cell_shapes(*seen)
        for owner in owners:
            others = company[held.levels[:, owner]] - (shapes[0] - usual)
            shapes.append(others / (seen[COUNT][:, [owner]] + COMPANY_PRIOR))
        return history, shapes

    def add(self, rows: Rows) -> None:
        log_counts = np.log(1 + self._scaled(self.tallies[rows.slots, COUNT]))
        for owner in self.owners:
            np.add.at(self.company, rows.levels[:, owner], log_counts - self.usual)
        _add(self.tallies, rows.slots, rows.targets)
        self.rows += len(rows)

    def shapes(self, rows: Rows) -> list[Array]:
        """Several functions of the tallies, each by row and family. The log count and log odds come first."""
        count, total, positive = gather(self.tallies, rows.slots).transpose(0, 2, 1)
        by_owner = gather(self.company, rows.levels.take(self.owners, axis=1)).transpose(1, 2, 0)
        company = [
            sums / (count[:, [owner]] + COMPANY_PRIOR) for owner, sums in zip(self.owners, by_owner, strict=True)
        ]
        return self._cell_shapes(self._scaled(count), total, positive) + company

    def _scaled(self, count: Array) -> Array:
        """As rows come in, every count grows, though nothing has become more usual."""
        return np.asarray((count * np.float32(self.first_rows / self.rows)).clip(*self.count_range))

    def _cell_shapes(self, count: Array, total: Array, positive: Array) -> list[Array]:
        rate = self.rate
        excess = (positive - total * rate) / (rate * (1 - rate)) ** 0.5
        log_odds = np.log((positive / rate + 2) / (np.maximum(total - positive, 0) / (1 - rate) + 2))
        return [
            np.log(1 + count),
            log_odds,
            np.abs(log_odds),
            1 / (1 + count),
            excess / (total + 1),
            excess / (total + 20),
        ]


@kernel
def _keep_company(company: Array, levels: Array, owners: Array, slots: Array, log_counts: Array, usual: Array) -> None:
    for row in range(len(slots)):
        for owner in owners:
            for family in range(slots.shape[1]):
                company[levels[row, owner], family] += log_counts[slots[row, family]] - usual[family]


@inlined
def _count(tallies: Array, slots: Array, targets: Array, row: int, sign: int) -> None:
    for family in range(slots.shape[1]):
        tallies[slots[row, family], COUNT] += sign
        tallies[slots[row, family], TOTAL] += sign * targets[row, WEIGHT]
        tallies[slots[row, family], POSITIVE] += sign * targets[row, WEIGHT] * targets[row, LABEL]


@kernel
def _add(tallies: Array, slots: Array, targets: Array) -> None:
    for row in range(len(slots)):
        _count(tallies, slots, targets, row, 1)


def replay(slots: Array, targets: Array, size: int, first: int) -> tuple[Array, Array]:
    """All tallies, and what each row from `first` on may know of its cells.

    A row knows how many other rows share its cell. Of labels, it knows the earlier rows' or, in a small cell, all
    outside its own block. In a large cell that would give its label away: trees learn that the cell's rate dips
    exactly where the labels left out were positive.
    """
    tallies, seen = np.zeros((size, 3)), np.empty((3, len(slots) - first, slots.shape[1]), np.float32)
    _see_earlier(slots, targets, first, tallies, seen)
    complete = tallies.astype(np.float32)
    _see_other_blocks(slots, targets, first, tallies, complete, seen)
    return complete, seen


@kernel
def _see_earlier(slots: Array, targets: Array, first: int, tallies: Array, seen: Array) -> None:
    for row in range(len(slots)):
        if row >= first:
            for family in range(slots.shape[1]):
                seen[TOTAL, row - first, family] = tallies[slots[row, family], TOTAL]
                seen[POSITIVE, row - first, family] = tallies[slots[row, family], POSITIVE]
        _count(tallies, slots, targets, row, 1)


@kernel
def _see_other_blocks(slots: Array, targets: Array, first: int, tallies: Array, complete: Array, seen: Array) -> None:
    length = (len(slots) - first) // BLOCKS + 1
    for start in range(first, len(slots), length):
        block = range(start, min(start + length, len(slots)))
        for row in block:
            _count(tallies, slots, targets, row, -1)
        for row in block:
            for family in range(slots.shape[1]):
                slot = slots[row, family]
                seen[COUNT, row - first, family] = complete[slot, COUNT] - 1
                if complete[slot, COUNT] <= SMALL_CELL:
                    seen[TOTAL, row - first, family] = max(tallies[slot, TOTAL], 0)
                    seen[POSITIVE, row - first, family] = max(tallies[slot, POSITIVE], 0)
        for row in block:
            _count(tallies, slots, targets, row, 1)
