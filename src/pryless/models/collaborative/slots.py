"""Where each learned number lives.

A *level* is one value of one column (a user, a role, a feature's bin), numbered across all columns. A *family* is
one, two or three columns, and a *slot* is one cell of a family that training has seen. Number 0 stands for
whatever is unseen, and never learns.
"""

from dataclasses import dataclass, field
from itertools import count, filterfalse, repeat
from typing import Any

import numpy as np

from pryless.models.collaborative import lanes
from pryless.models.collaborative.inputs import Array, Category
from pryless.models.collaborative.lanes import AHEAD
from pryless.models.compiled import inlined, kernel

_MIXER = 0x2545F4914F6CDD1D


def with_room(array: Array, rows: int) -> Array:
    """The array, or a copy padded with zeros to hold `rows`. Growth is geometric, so adding a row is cheap."""
    if rows <= len(array):
        return array
    larger = np.zeros((max(rows, len(array) * 3 // 2), *array.shape[1:]), array.dtype)
    larger[: len(array)] = array
    return larger


def gather(table: Array, places: Array) -> Array:
    """`table[places].T`, laid out with the rows innermost, since NumPy is slow along an axis of a few families.

    The places are scattered over more memory than the cache holds, so each is asked for well before it is read.
    """
    _gather(table, places, found := np.empty((table.shape[1], *places.shape[::-1]), table.dtype))
    return found


@kernel
def _gather(table: Array, places: Array, found: Array) -> None:
    rows, families = places.shape
    for family in range(families):
        for row in range(rows):
            lanes.prefetch(table, places[min(row + 4 * AHEAD, rows - 1), family], 0)
            for column in range(table.shape[1]):
                found[column, family, row] = table[np.uint32(places[row, family]), column]


@dataclass
class Levels:
    numbers: list[dict[str, int]]  # for each column
    size: int

    def find(self, column: int, category: Category) -> Array:
        known = self.numbers[column]
        return np.fromiter(map(known.get, category.values, repeat(0)), np.int32).take(category.codes)

    def add(self, column: int, category: Category) -> Array:
        known = self.numbers[column]
        new = dict.fromkeys(filterfalse(known.__contains__, category.values))
        known.update(zip(new, count(self.size)))
        self.size += len(new)
        return self.find(column, category)


@dataclass
class Slots:
    """A cell's key is its two levels, or a negative 63-bit hash of its three."""

    families: Array  # three column positions each, in order; a family of fewer repeats its last
    keys: Array = field(default_factory=lambda: np.zeros(1, np.int64))
    family: Array = field(default_factory=lambda: np.zeros(1, np.int16))
    size: int = 1

    def __post_init__(self) -> None:
        first, second = np.divmod(self.keys[: self.size], 1 << 32)
        self._singles = np.zeros(first.max() + 1, np.int32)  # by level; far quicker than hashing
        self._singles[first[first == second]] = np.flatnonzero(first == second)
        self._pairs = _index(self.keys, self.size, self.size)

    def find(self, levels: Array) -> Array:
        slots = np.empty((len(levels), len(self.families)), np.int32)
        self._look_up(levels, False, slots)
        return slots

    def add(self, levels: Array) -> Array:
        slots = np.empty((len(levels), len(self.families)), np.int32)
        self._singles = with_room(self._singles, levels.max(initial=0) + 1)
        done = 0
        while done < len(levels):
            # Room is made for the worst case of the next stretch only, as most cells repeat.
            stretch = slice(done, done + max(self.size, 1 << 22) // max(len(self.families), 1) + 1)
            most = self.size + slots[stretch].size
            self.keys, self.family = with_room(self.keys, most), with_room(self.family, most)
            if 4 * most > 3 * len(self._pairs):
                self._pairs = _index(self.keys, self.size, most)
            self.size = self._look_up(levels[stretch], True, slots[stretch])
            done = stretch.stop
        return slots

    def _look_up(self, levels: Array, add: bool, slots: Array) -> int:
        return _look_up(
            levels, self.families, self._singles, self._pairs, self.keys, self.family, self.size, int(add), slots
        )


@inlined
def _key(levels: Array, row: int, families: Array, index: int) -> Any:
    key = np.int64(levels[row, families[index, 0]]) << 32 | levels[row, families[index, 1]]
    if families[index, 1] == families[index, 2]:
        return key
    return ((key ^ (key >> 29)) * _MIXER + levels[row, families[index, 2]]) | np.int64(-1) << 63


@inlined
def _home(table: Array, key: int) -> int:
    return ((key ^ (key >> 29)) * _MIXER >> 32) & (len(table) - 1)


def _index(keys: Array, size: int, capacity: int) -> Array:
    """An open-addressing hash table of slots, with room for `capacity`."""
    table = np.zeros(1 << (4 * capacity // 3 + 1).bit_length(), np.int32)
    _enter(table, keys[:size])
    return table


@kernel
def _enter(table: Array, keys: Array) -> None:
    for slot in range(1, len(keys)):
        place = _home(table, keys[slot])
        while table[place]:
            place = (place + 1) & (len(table) - 1)
        table[place] = slot


@kernel
def _look_up(
    levels: Array,
    families: Array,
    singles: Array,
    pairs: Array,
    keys: Array,
    family: Array,
    size: int,
    add: int,
    slots: Array,
) -> int:
    for row in range(len(levels)):
        for index in range(len(families)):
            key, single = _key(levels, row, families, index), families[index, 0] == families[index, 1]
            if single:
                place = key >> 32
                slot = singles[place] if place < len(singles) else 0
            else:
                if row + 2 * AHEAD < len(levels):
                    lanes.prefetch(pairs, _home(pairs, _key(levels, row + 2 * AHEAD, families, index)))
                    lanes.prefetch(keys, pairs[_home(pairs, _key(levels, row + AHEAD, families, index))])
                place = _home(pairs, key)
                while pairs[place] and keys[pairs[place]] != key:
                    place = (place + 1) & (len(pairs) - 1)
                slot = pairs[place]
            if add and not slot:
                slot, keys[size], family[size] = size, key, index
                size += 1
                if single:
                    singles[place] = slot
                else:
                    pairs[place] = slot
            slots[row, index] = slot
    return size
