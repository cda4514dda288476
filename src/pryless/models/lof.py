"""The local outlier factor of Breunig et al. (2000), with tied neighbours all counted and no epsilon."""

from typing import NamedTuple

import numpy as np

from pryless.models.compiled import inlined
from pryless.models.neighbours import Floats, Ints, Neighbourhoods


class Outlierness(NamedTuple):
    score: Floats
    density: Floats
    """The local reachability density; infinite inside a crowd of identical points."""
    radius: Floats
    """The distance to the k-th neighbour."""


@inlined
def densities(found: Neighbourhoods, own_weight: Ints, weight: Ints, radius: Floats, density: Floats) -> None:
    """Fill `density` from the `weight` and `radius` of each point's neighbours. Its own copies are neighbours too."""
    for point in range(len(own_weight)):
        size = own_weight[point] - 1.0
        reach = size * found.radius[point]
        for slot in range(np.uint64(found.start[point]), np.uint64(found.start[point + 1])):
            other = np.uint32(found.member[slot])
            size += weight[other]
            reach += weight[other] * max(found.distance[slot], radius[other])
        density[point] = size / reach


@inlined
def factors(
    found: Neighbourhoods, own_weight: Ints, own_density: Floats, weight: Ints, density: Floats, score: Floats
) -> None:
    """Fill `score`. As in Boddy et al., NaN (inside a crowd) becomes 1, and infinity (beside one) becomes 2."""
    for point in range(len(own_weight)):
        size = own_weight[point] - 1.0
        total = size * own_density[point] if size else 0.0
        for slot in range(np.uint64(found.start[point]), np.uint64(found.start[point + 1])):
            other = np.uint32(found.member[slot])
            size += weight[other]
            total += weight[other] * density[other]
        factor = total / (size * own_density[point])
        score[point] = 1.0 if np.isnan(factor) else 2.0 if np.isinf(factor) else factor
