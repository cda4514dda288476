"""The local outlier factor over any number of columns, for fitted points and for new ones."""

from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np

from pryless.models.compiled import kernel
from pryless.models.lof import Outlierness, densities, factors
from pryless.models.neighbours import Floats, Ints, Neighbourhoods, room_for
from pryless.models.screen import Screen
from pryless.models.threads import in_threads, one_blas_thread
from pryless.models.tree import LEAF, Tree, build_tree

QUERIES_A_TASK = 2048
SCREENED_PAIRS = 1 << 20
TREE_COLUMNS = 8
"""Up to here a tree is always best. Beyond, it depends on how many directions the points really spread in."""
ROWS_TO_TRY_A_TREE = 200  # for each column; with fewer, building one costs a good part of screening
PROBES = 32
MOST_MEASURED = 0.1  # of the points; a tree takes about ten times as long over each as the screen does

_densities, _factors = kernel(densities), kernel(factors)


@dataclass(frozen=True)
class Reference:
    """Fitted points, against which new ones can be scored."""

    points: Floats
    tree: Tree | None
    weight: Ints
    distinct: Outlierness
    k: int

    @classmethod
    def fit(cls, points: Floats, k: int, n_jobs: int | None = None) -> tuple["Reference", Outlierness]:
        """The reference, and the result for each of the points, of which there must be more than k."""
        distinct, which, weight = _merged(points)
        tree = _useful_tree(distinct, weight, k)
        if tree:  # From here on the points are numbered leaf by leaf, so that neighbours are near in memory too.
            distinct, weight, which = distinct[tree.order], weight[tree.order], _inverse(tree.order)[which]
        result = Outlierness(*np.empty((3, len(distinct))))
        reference = cls(distinct, tree, weight, result, k)
        parts = reference._search(distinct, np.arange(len(distinct), dtype=np.int32), n_jobs)
        result.radius[:] = np.concatenate([found.radius for _, found in parts])
        reference._fill(parts, weight, result)
        return reference, Outlierness(*(values[which] for values in result))

    def score(self, points: Floats, n_jobs: int | None = None) -> Floats:
        """Each point on its own against the fitted ones, which it doesn't disturb."""
        parts = self._search(points, np.full(len(points), -1, np.int32), n_jobs)
        result = Outlierness(*np.empty((3, len(points))))
        self._fill(parts, np.ones(len(points), np.int32), result)
        return result.score

    def _search(self, queries: Floats, selves: Ints, n_jobs: int | None) -> list[tuple[slice, Neighbourhoods]]:
        way = self.tree or Screen(self.points, queries)

        def search(rows: slice) -> tuple[slice, Neighbourhoods]:
            return rows, _found(way, self.weight, queries[rows], selves[rows], self.k)[0]

        step = QUERIES_A_TASK if self.tree else max(SCREENED_PAIRS // len(self.points), 16)
        with nullcontext() if self.tree else one_blas_thread():  # each of our threads multiplies by itself
            return in_threads(search, [slice(first, first + step) for first in range(0, len(queries), step)], n_jobs)

    def _fill(self, parts: list[tuple[slice, Neighbourhoods]], own_weight: Ints, result: Outlierness) -> None:
        for rows, found in parts:
            _densities(found, own_weight[rows], self.weight, self.distinct.radius, result.density[rows])
        for rows, found in parts:
            _factors(
                found, own_weight[rows], result.density[rows], self.weight, self.distinct.density, result.score[rows]
            )


def _found(way: Tree | Screen, weight: Ints, queries: Floats, selves: Ints, k: int) -> tuple[Neighbourhoods, int]:
    """And what the search returned, once it had room."""
    queries = np.ascontiguousarray(queries)
    found = room_for(len(queries), len(queries) * (k + 1) + 32 * (k + LEAF), k)
    while not (result := way.search(weight, queries, selves, k, found)):
        found = room_for(len(queries), 2 * len(found.member), k)
    return found, result


def _useful_tree(points: Floats, weight: Ints, k: int) -> Tree | None:
    size, columns = points.shape
    if columns <= TREE_COLUMNS:
        return build_tree(points)
    if size < ROWS_TO_TRY_A_TREE * columns:
        return None
    tree, probes = build_tree(points), np.linspace(0, size - 1, PROBES, dtype=np.int32)
    _, measured = _found(tree, weight[tree.order], points[tree.order[probes]], probes, k)
    return tree if measured < MOST_MEASURED * PROBES * size else None


def _inverse(order: Ints) -> Ints:
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places


def _merged(points: Floats) -> tuple[Floats, Ints, Ints]:
    """The distinct points in sorted order, which of them each row is, and how many rows each stands for."""
    order = np.argsort(points[:, 0])
    if (np.diff(points[order, 0]) == 0).any():
        order = np.lexsort(points.T[::-1])
    ordered = points[order]
    fresh = np.concatenate([[True], (ordered[1:] != ordered[:-1]).any(axis=1)])
    which = np.empty(len(points), np.int32)
    which[order] = np.cumsum(fresh) - 1
    return np.ascontiguousarray(ordered[fresh]), which, np.bincount(which).astype(np.int32)
