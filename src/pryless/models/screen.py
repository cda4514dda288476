"""The neighbour search for many columns: a matrix product rules most points out, and the rest are measured."""

import numpy as np
from numpy.typing import NDArray

from pryless.models.compiled import kernel
from pryless.models.neighbours import Floats, Ints, Neighbourhoods, begin, offer, settle, take_roots

Singles = NDArray[np.float32]

_GROUP = 16


class Screen:
    """Floors under squared distances, from a product in single precision that allows for its own rounding."""

    def __init__(self, points: Floats, queries: Floats) -> None:
        self.points = points
        self.centre = np.median(points[:: len(points) // 256 + 1], axis=0)
        self.scale = float(max(np.abs(points - self.centre).max(), np.abs(queries - self.centre).max(), 1e-150))
        self.trusted = 1 - 4 * (points.shape[1] + 4) * float(np.finfo(np.float32).eps)
        placed, lengths = self._placed(points)
        factors = np.vstack([-2 * placed.T, lengths]).astype(np.float32)
        self.factors = np.pad(factors, ((0, 0), (0, -len(points) % _GROUP)), "edge")

    def _placed(self, points: Floats) -> tuple[Floats, Floats]:
        placed = (points - self.centre) / self.scale
        return placed, self.trusted * np.einsum("ij,ij->i", placed, placed)

    def search(self, weight: Ints, queries: Floats, selves: Ints, k: int, found: Neighbourhoods) -> bool:
        """Takes what `Tree.search` does. False if `found` lacks room."""
        placed, lengths = self._placed(queries)
        floors = np.column_stack([placed, np.ones(len(placed))]).astype(np.float32) @ self.factors
        lowest = floors.reshape(len(queries), _GROUP, -1).min(axis=1)
        # Little more than k floors are under the k-th of the groups' lowest, so those points are measured first.
        place = min(k, lowest.shape[1] - 1)
        likely = np.partition(lowest, place, axis=1)[:, place].astype(np.float64)
        slack = lengths - 1e-30  # less what may have underflowed
        return bool(
            _search(floors, lowest, likely, slack, self.scale**2, self.points, weight, queries, selves, k, found)
        )


@kernel
def _search(
    floors: Singles, lowest: Singles, likely: Floats, slack: Floats, unit: float, points: Floats, weight: Ints,
    queries: Floats, selves: Ints, k: int, found: Neighbourhoods,
) -> bool:  # fmt: skip
    """`(floors[row, point] + slack[row]) * unit` is never more than their squared distance."""
    groups, end = lowest.shape[1], 0
    for row in range(len(queries)):
        query, own, first = queries[row], selves[row], end
        bound = begin(found, k, weight[own] - 1 if own >= 0 else 0)
        for done, most in ((-np.inf, likely[row]), (likely[row], np.inf)):
            limit = min(most, bound / unit - slack[row])
            for group in range(groups if limit > done else 0):
                if lowest[row, group] > limit:
                    continue
                if end + _GROUP > len(found.member):
                    return False
                for member in range(_GROUP):
                    other = group + member * groups
                    if done < floors[row, np.uint64(other)] <= limit and other < len(points) and other != own:
                        point, squared = points[other], 0.0
                        for column in range(len(query)):
                            squared += (point[column] - query[column]) ** 2
                        bound = offer(found, k, end, other, squared, weight[other])
                        limit, end = min(most, bound / unit - slack[row]), end + 1
        end = settle(found, k, row, first, end)
    take_roots(found, len(queries), end)
    return True
