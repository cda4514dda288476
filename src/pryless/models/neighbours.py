"""Nearest neighbours with every tie included, among distinct points that each stand for `weight` identical ones.

Three searches fill the same `Neighbourhoods`: strips for the plane, where pairwise LOF spends its time; a k-d tree
for more columns and for new points; and a screen where a tree can't prune. Distances are squared until a
neighbourhood is settled. Indices are made unsigned to spare numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pryless.models.compiled import inlined

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]

TIE = (1 + 1e-9) ** 2
"""A point within a relative 1e-9 of the k-distance is tied with it."""
_VECTORS_FROM_K = 32


class Neighbourhoods(NamedTuple):
    """The neighbours of point i, other than its own copies, are `member[start[i]:start[i + 1]]`."""

    radius: Floats
    start: NDArray[np.int64]
    member: Ints
    distance: Floats
    best: Floats
    """`best[k:]` holds one point's k smallest distances so far, in order. The zeros before save `offer` a branch."""


def room_for(points: int, members: int, k: int) -> Neighbourhoods:
    return Neighbourhoods(
        np.empty(points),
        np.empty(points + 1, np.int64),
        np.empty(members, np.int32),
        np.empty(members),
        np.zeros(2 * k),
    )


@inlined
def begin(found: Neighbourhoods, k: int, copies: int) -> float:
    """Start on a point, and return how far its neighbours can be."""
    for slot in range(k):
        found.best[np.uint64(k + slot)] = 0.0 if slot < copies else np.inf
    return 0.0 if copies >= k else np.inf


@inlined
def offer(found: Neighbourhoods, k: int, end: int, other: int, squared: float, weight: int) -> float:
    """Note a candidate at `end`, and return how far a neighbour can now be."""
    best = found.best
    found.member[np.uint64(end)], found.distance[np.uint64(end)] = other, squared
    if k >= _VECTORS_FROM_K and weight == 1:  # with a constant shift, LLVM uses vector instructions
        _insert(best, k, squared, np.uint64(1))
    else:
        _insert(best, k, squared, np.uint64(min(weight, k)))
    return float(best[np.uint64(2 * k - 1)] * TIE)


@inlined
def _insert(best: Floats, k: int, squared: float, shift: np.uint64) -> None:
    for step in range(k):
        slot = np.uint64(2 * k - 1 - step)
        best[slot] = min(best[slot], max(squared, best[slot - shift]))


@inlined
def settle(found: Neighbourhoods, k: int, point: int, first: int, end: int) -> int:
    """Keep the point's candidates that turned out to be neighbours, and return where they end."""
    radius, start, member, distance, best = found
    farthest, kept = best[np.uint64(2 * k - 1)], np.uint64(first)
    for slot in range(np.uint64(first), np.uint64(end)):
        squared = distance[slot]
        member[kept], distance[kept] = member[slot], squared
        kept += np.uint64(squared <= farthest * TIE)
    radius[np.uint64(point)], start[np.uint64(point)], start[np.uint64(point + 1)] = farthest, first, kept
    return np.int64(kept)  # type: ignore[return-value]


@inlined
def take_roots(found: Neighbourhoods, points: int, end: int) -> None:
    for squares in (found.radius[:points], found.distance[:end]):
        for place in range(len(squares)):
            squares[place] = np.sqrt(squares[place])
