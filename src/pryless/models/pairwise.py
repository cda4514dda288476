"""The mean local outlier factor over every pair of columns (Boddy et al., section IV)."""

import threading
from collections.abc import Sequence
from functools import reduce
from itertools import combinations
from operator import iadd
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pryless.models.compiled import kernel
from pryless.models.lof import Outlierness, densities, factors
from pryless.models.neighbours import Floats, Ints, Neighbourhoods, room_for
from pryless.models.strips import Plane, Ranked, empty_plane, lay_out, rank_columns, search_strips
from pryless.models.threads import in_threads

TASKS = 8
"""Pairs are summed in this many fixed groups, so the result doesn't depend on the number of threads."""
THREADED_FROM = 500


class PairwiseScores(NamedTuple):
    mean: Outlierness
    """Density and radius are means over the pairs in which they are finite."""
    pairs: list[tuple[int, int]]
    by_pair: NDArray[np.float32]
    """A row for each pair and a column for each point."""


def pairwise_lof(
    scaled: Floats, k: int, weights: Sequence[float] | None = None, n_jobs: int | None = None
) -> PairwiseScores:
    """Score more than k rows. A pair counts by the product of its columns' weights."""
    size = len(scaled)
    n_jobs = 1 if size < THREADED_FROM else n_jobs
    pairs, shares = weighted_pairs(scaled.shape[1], weights)
    ranked, columns = rank_columns(scaled, n_jobs), np.array(pairs, np.int32)
    by_pair = np.empty((len(pairs), size), np.float32)
    rooms = threading.local()  # fresh memory for each task would cost a tenth of the time

    def total(pair: int) -> Floats:
        if not hasattr(rooms, "plane"):
            rooms.plane, rooms.found = empty_plane(size, k), room_for(size, size * (k + 2), k)
        sums = np.zeros((4, size))
        while (pair := _score(ranked, columns, shares, pair, k, rooms.plane, rooms.found, sums, by_pair)) >= 0:
            rooms.found = room_for(size, 2 * len(rooms.found.member), k)
        return sums

    score, density, finite, radius = reduce(iadd, in_threads(total, range(min(TASKS, len(pairs))), n_jobs))
    density = np.divide(density, finite, out=np.full(size, np.nan), where=finite > 0)
    return PairwiseScores(Outlierness(score / shares.sum(), density, radius / shares.sum()), pairs, by_pair)


def weighted_pairs(columns: int, weights: Sequence[float] | None) -> tuple[list[tuple[int, int]], Floats]:
    each = np.ones(columns) if weights is None else np.asarray(weights, dtype=float)
    if each.shape != (columns,) or not np.isfinite(each).all() or (each < 0).any() or (each > 0).sum() < 2:
        raise ValueError("Pairs need two or more features, each with one weight, none negative and two above zero.")
    pairs = list(combinations(np.flatnonzero(each).tolist(), 2))
    return pairs, np.array([each[first] * each[second] for first, second in pairs])


@kernel
def _score(
    ranked: Ranked, pairs: Ints, shares: Floats, first: int, k: int, plane: Plane, found: Neighbourhoods,
    sums: Floats, by_pair: NDArray[np.float32],
) -> int:  # fmt: skip
    """Add one task's pairs to the sums, from `first` on. Returns the pair for which `found` lacked room, or -1."""
    for pair in range(first, len(pairs), TASKS):
        x, y = pairs[pair, 0], pairs[pair, 1]
        # Strips can't part equal values, but the sweep along y can't skip them: the coarser column is x.
        x, y = (x, y) if ranked.level_count[x] <= ranked.level_count[y] else (y, x)
        strips = lay_out(ranked, x, y, plane)
        if not search_strips(plane, strips, k, found):
            return pair
        weight, density, score = plane.weight[: plane.strips[strips]], plane.floats[0], plane.floats[1]
        densities(found, weight, weight, found.radius, density)
        factors(found, weight, density, weight, density, score)
        share = shares[pair]
        for row in range(len(plane.which)):
            point = np.uint32(plane.which[row])
            finite = density[point] < np.inf
            by_pair[pair, row] = score[point]
            sums[0, row] += share * score[point]
            sums[1, row] += share * density[point] if finite else 0.0
            sums[2, row] += share * finite
            sums[3, row] += share * found.radius[point]
    return -1
