"""The neighbour search in the plane: points are cut into strips by x, sorted by y in each, and swept outwards."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pryless.models.compiled import inlined, kernel
from pryless.models.neighbours import Floats, Ints, Neighbourhoods, begin, offer, settle, take_roots
from pryless.models.threads import in_threads

STRIP = 2.0
"""A strip holds about this many times the square root of (points x k)."""


class Ranked(NamedTuple):
    """Columns as the ranks of their distinct values, which are called levels. Each array has a row for a column."""

    level_count: Ints
    levels: Floats
    rank: Ints
    order: Ints
    first: Ints
    """How many points have a lower rank than each level, and lastly the number of points."""


class Plane(NamedTuple):
    """Room for the distinct points of one pair of columns. `which` gives each row's point."""

    strip_size: int
    x: Floats
    y: Floats
    weight: Ints
    which: Ints
    strips: Ints
    """Where each strip starts, and the last ends."""
    floats: Floats
    ints: Ints
    """These two are rows of scratch, which each step uses in its own way."""


def rank_columns(points: Floats, n_jobs: int | None) -> Ranked:
    size, columns = points.shape
    ranked = Ranked(np.empty(columns, np.int32), np.empty((columns, size)), *np.empty((3, columns, size + 1), np.int32))

    def rank(column: int) -> None:
        values = np.ascontiguousarray(points[:, column])
        _rank(values, np.argsort(values), ranked, column)

    in_threads(rank, range(columns), n_jobs)
    return ranked


def empty_plane(size: int, k: int) -> Plane:
    (x, y), (weight, which, strips) = np.empty((2, size)), np.empty((3, size + 1), np.int32)
    scratch = np.empty((2, size)), np.empty((4, size + 1), np.int32)
    return Plane(int(STRIP * np.sqrt(size * k)), x, y, weight, which[:size], strips, *scratch)


@kernel
def _rank(values: Floats, order: NDArray[np.intp], ranked: Ranked, column: int) -> None:
    level, last = -1, np.nan
    for place in range(len(order)):
        row = np.uint64(order[place])
        ranked.first[column, np.uint64(level + 1)] = place
        level, last = level + (values[row] != last), values[row]
        ranked.levels[column, np.uint64(level)] = last
        ranked.rank[column, row], ranked.order[column, place] = level, row
    ranked.level_count[column], ranked.first[column, level + 1] = level + 1, len(order)


@inlined
def lay_out(ranked: Ranked, x: int, y: int, plane: Plane) -> int:
    """Merge identical points, put them in order of strip, y and x by counting sorts, and return how many strips."""
    size, strips = len(plane.x), plane.strips
    x_rank, x_first, y_rank = ranked.rank[x], ranked.first[x], ranked.rank[y]
    strip_of, place, by_y, by_strip = plane.ints[0], plane.ints[1], plane.ints[2], plane.ints[3]
    count = strips[0] = 0
    for level in range(ranked.level_count[x]):
        if level and x_first[level + 1] - strips[count] > plane.strip_size:
            count += 1
            strips[count] = x_first[level]
        strip_of[level] = count
    count += 1

    for level in range(ranked.level_count[y]):
        place[level] = ranked.first[y, level]
    for row in ranked.order[x, :size]:
        rank = np.uint32(y_rank[np.uint32(row)])
        by_y[np.uint32(place[rank])] = row
        place[rank] += 1
    for index in range(count):
        place[index] = strips[index]
    for row in by_y[:size]:
        strip = np.uint32(strip_of[np.uint32(x_rank[np.uint32(row)])])
        by_strip[np.uint32(place[strip])] = row
        place[strip] += 1

    x_levels, y_levels = ranked.levels[x], ranked.levels[y]
    point, last_x, last_y, copies = -1, -1, -1, 0
    for index in range(count):
        rows, strips[index] = by_strip[strips[index] : place[index]], point + 1
        for row in rows:
            rank_x, rank_y = x_rank[np.uint32(row)], y_rank[np.uint32(row)]
            same = (rank_x == last_x) & (rank_y == last_y)
            point, copies, last_x, last_y = point + 1 - same, copies * same + 1, rank_x, rank_y
            at = np.uint32(point)
            plane.x[at], plane.y[at] = x_levels[np.uint32(rank_x)], y_levels[np.uint32(rank_y)]
            plane.weight[at], plane.which[np.uint32(row)] = copies, point
    strips[count] = point + 1
    return count


@inlined
def search_strips(plane: Plane, count: int, k: int, found: Neighbourhoods) -> bool:
    """False if `found` has too little room."""
    x, y, weight, strips = plane.x, plane.y, plane.weight, plane.strips
    low, high, cursor, cursor_of = plane.floats[0], plane.floats[1], plane.ints[0], plane.ints[1]
    for strip in range(count):
        least, most = np.inf, -np.inf
        for value in x[strips[strip] : strips[strip + 1]]:
            least, most = min(least, value), max(most, value)
        low[strip], high[strip], cursor_of[strip] = least, most, -1
    end, points = 0, strips[count]
    for own in range(count):
        for point in range(strips[own], strips[own + 1]):
            if end + points > len(found.member):
                return False
            px, py, first = x[point], y[point], end
            bound = begin(found, k, weight[point] - 1)
            if not bound:
                settle(found, k, point, first, end)
                continue

            # The nearest few by y are taken unseen: that gives a tight bound with no branch to mispredict.
            below, above = max(strips[own], point - k), min(strips[own + 1], point + k + 1)
            for other in range(np.uint64(below), np.uint64(above)):
                if other != np.uint64(point):
                    bound = offer(found, k, end, other, (x[other] - px) ** 2 + (y[other] - py) ** 2, weight[other])
                    end += 1

            strip, gap, left, right = own, 0.0, own - 1, own + 1
            while True:
                for direction in (1, -1):
                    position, stop = (above, strips[strip + 1]) if direction > 0 else (below - 1, strips[strip] - 1)
                    while position != stop:
                        other = np.uint64(position)  # type: ignore[assignment]
                        rise = (y[other] - py) ** 2
                        if rise + gap > bound:
                            break
                        squared = (x[other] - px) ** 2 + rise
                        if squared <= bound:
                            bound = offer(found, k, end, other, squared, weight[other])
                            end += 1
                        position += direction

                left_gap = (px - high[left]) ** 2 if left >= 0 else np.inf
                right_gap = (low[right] - px) ** 2 if right < count else np.inf
                gap = min(left_gap, right_gap)
                if gap > bound or gap == np.inf:
                    break
                if left_gap < right_gap:
                    strip, left = left, left - 1
                else:
                    strip, right = right, right + 1
                # Points come in order of y, so the place in another strip only ever moves up.
                above = cursor[strip] if cursor_of[strip] == own else strips[strip]
                while above + 16 < strips[strip + 1] and y[np.uint64(above + 16)] < py:
                    above += 16
                while above < strips[strip + 1] and y[np.uint64(above)] < py:
                    above += 1
                cursor[strip], cursor_of[strip], below = above, own, above

            end = settle(found, k, point, first, end)
    take_roots(found, points, end)
    return True
