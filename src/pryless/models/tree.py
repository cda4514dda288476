"""The neighbour search for points that spread in few directions: a k-d tree."""

from typing import NamedTuple

import numpy as np

from pryless.models.compiled import inlined, kernel
from pryless.models.neighbours import Floats, Ints, Neighbourhoods, begin, offer, settle, take_roots

LEAF = 32
_DEPTH = 64


class Tree(NamedTuple):
    """A balanced tree. Node n has the children 2n and 2n + 1, and the root is 1. Its points are `first` to `last`."""

    order: Ints
    """The points, leaf by leaf. A search numbers them in this order."""
    first: Ints
    last: Ints
    leaves: Floats
    """By leaf, column and place in the leaf, so that a whole leaf is measured with vector instructions."""
    low: Floats
    high: Floats

    def search(self, weight: Ints, queries: Floats, selves: Ints, k: int, found: Neighbourhoods) -> int:
        """`selves` gives each query's own point, or -1. Returns the points measured, or 0 if `found` lacks room."""
        scratch = np.empty(LEAF), np.empty(_DEPTH, np.int32), np.empty(_DEPTH)
        return _search(self, weight, queries, selves, k, found, *scratch)


def build_tree(points: Floats) -> Tree:
    size, columns = points.shape
    leaves = 1 << ((size - 1) // LEAF).bit_length()
    tree = Tree(
        np.arange(size, dtype=np.int32),
        np.zeros(2 * leaves, np.int32),
        np.full(2 * leaves, size, np.int32),
        np.zeros((leaves, columns, LEAF)),
        np.full((2 * leaves, columns), np.inf),
        np.full((2 * leaves, columns), -np.inf),
    )
    _build(points, tree, np.empty(size))
    return tree


@kernel
def _build(points: Floats, tree: Tree, keys: Floats) -> None:
    order, first, last, leaves, low, high = tree
    leaf_count, columns = len(leaves), points.shape[1]
    for node in range(1, 2 * leaf_count):
        for place in range(first[node], last[node]):
            for column in range(columns):
                value = points[order[place], column]
                low[node, column], high[node, column] = min(low[node, column], value), max(high[node, column], value)
                if node >= leaf_count:
                    leaves[node - leaf_count, column, place - first[node]] = value
        if node < leaf_count:
            widest, middle = 0, (first[node] + last[node]) // 2
            for column in range(columns):
                if high[node, column] - low[node, column] > high[node, widest] - low[node, widest]:
                    widest = column
            for place in range(first[node], last[node]):
                keys[place] = points[order[place], widest]
            _select(keys, order, first[node], last[node] - 1, middle)
            first[2 * node], last[2 * node] = first[node], middle
            first[2 * node + 1], last[2 * node + 1] = middle, last[node]


@inlined
def _select(keys: Floats, order: Ints, first: int, last: int, middle: int) -> None:
    """Hoare's selection: afterwards no key before `middle` is larger than one after it."""
    while first < last:
        pivot, left, right = keys[middle], first, last
        while left <= right:
            while keys[left] < pivot:
                left += 1
            while keys[right] > pivot:
                right -= 1
            if left <= right:
                keys[left], keys[right], order[left], order[right] = keys[right], keys[left], order[right], order[left]
                left, right = left + 1, right - 1
        first, last = (left if right < middle else first), (right if middle < left else last)


@inlined
def _gaps(tree: Tree, node: int, query: Floats) -> tuple[float, float]:
    """The squared distances to the boxes of the node's two children."""
    left, right, to_left, to_right = np.uint64(2 * node), np.uint64(2 * node + 1), 0.0, 0.0
    for column in range(np.uint64(len(query))):
        value = query[column]
        to_left += (min(max(value, tree.low[left, column]), tree.high[left, column]) - value) ** 2
        to_right += (min(max(value, tree.low[right, column]), tree.high[right, column]) - value) ** 2
    return to_left, to_right


@inlined
def _measure(leaf: Floats, query: Floats, bound: float, measured: Floats) -> int:
    """Fill in the squared distances to a leaf's points, and return a bit for each that is within the bound."""
    places, within = np.uint64(len(measured)), np.uint64(0)  # LLVM would unroll a constant count, and not vectorise
    for place in range(places):
        measured[place] = 0.0
    for column in range(np.uint64(len(query))):
        value = query[column]
        for place in range(places):
            measured[place] += (leaf[column, place] - value) ** 2
    for place in range(places):
        within |= np.uint64(measured[place] <= bound) << place
    return int(np.int64(within))


@inlined
def _lowest_bit(bits: int) -> int:
    return int(np.float64(bits & -bits).view(np.int64) >> 52) - 1023  # its exponent


@kernel
def _search(
    tree: Tree, weight: Ints, queries: Floats, selves: Ints, k: int, found: Neighbourhoods,
    measured: Floats, waiting: Ints, gaps: Floats,
) -> int:  # fmt: skip
    _, firsts, lasts, leaves, _, _ = tree
    leaf_count, end, visited = len(leaves), 0, 0
    for row in range(len(queries)):
        query, own, first = queries[row], selves[row], end
        bound = begin(found, k, weight[own] - 1 if own >= 0 else 0)
        waiting[0], gaps[0], depth = 1, 0.0, 1
        while depth:
            depth -= 1
            node = waiting[depth]
            if gaps[depth] > bound:
                continue
            if node < leaf_count:
                left, right = _gaps(tree, node, query)
                waiting[depth], gaps[depth] = 2 * node + (left <= right), max(left, right)
                waiting[depth + 1], gaps[depth + 1] = 2 * node + (left > right), min(left, right)
                depth += 2
                continue
            if end + LEAF > len(found.member):
                return 0
            within, visited = _measure(leaves[node - leaf_count], query, bound, measured), visited + 1
            within &= (1 << (lasts[node] - firsts[node])) - 1
            while within:
                place = _lowest_bit(within)
                within &= within - 1
                other, squared = firsts[node] + place, measured[np.uint64(place)]
                if squared <= bound and other != own:
                    bound = offer(found, k, end, other, squared, weight[other])
                    end += 1
        end = settle(found, k, row, first, end)
    take_roots(found, len(queries), end)
    return visited * LEAF
