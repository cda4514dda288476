"""The eleven features of Boddy et al. (Table II), for each ID over its values."""

import numpy as np
from numpy.typing import NDArray

from pryless.models.compiled import inlined, kernel
from pryless.models.neighbours import Floats

Codes = NDArray[np.uint32]
Keys = NDArray[np.int64]
Counts = NDArray[np.int64]

_BITS = 32
_RANK = (1 << _BITS) - 1


def describe(codes: Codes, size: int, ranks: Codes, levels: Floats, counts: Counts | None = None) -> Floats:
    """A row for each code below `size`, with the columns of `settings.FEATURES`.

    Each row's value is `levels[rank]`, where the levels are sorted, and it stands `counts` times. A rank past the
    last means no value, which counts only in the frequency.
    """
    keys = np.left_shift(codes, _BITS, dtype=np.int64)
    keys |= ranks
    if counts is None:
        keys.sort()  # five times as quick as argsort
        reached = np.empty(0, np.int64)
    else:
        order = np.argsort(keys)
        keys, reached = keys[order], np.concatenate([[0], np.cumsum(counts[order])])
    features = np.full((size, 11), np.nan)
    features[:, 0] = 0
    _describe(keys, reached, levels, features)
    return features


@inlined
def _before(reached: Counts, row: int) -> int:
    """How many values the rows before this one stand for."""
    return reached[row] if len(reached) else row


@inlined
def _value(keys: Keys, reached: Counts, levels: Floats, first: int, end: int, place: int) -> float:
    """The value at a place in the sorted sample of the rows `first` to `end`, counted from 0."""
    if len(reached):
        place = int(np.searchsorted(reached[first + 1 : end + 1], reached[first] + place, side="right"))
    return float(levels[keys[first + place] & _RANK])


@inlined
def _run_end(keys: Keys, row: int) -> int:
    end = row + 1
    while end < len(keys) and keys[np.uint64(end)] == keys[np.uint64(row)]:
        end += 1
    return end


@kernel
def _describe(keys: Keys, reached: Counts, levels: Floats, features: Floats) -> None:
    """Runs of equal values are summed as one, so the result is the same however they were counted."""
    row = 0
    while row < len(keys) and keys[row] >> _BITS < len(features):
        code, first, end = keys[row] >> _BITS, row, row
        total, longest, mode = 0.0, 0, 0.0
        while row < len(keys) and keys[row] >> _BITS == code:
            rank, after = keys[row] & _RANK, _run_end(keys, row)
            if rank < len(levels):
                run = _before(reached, after) - _before(reached, row)
                if run > longest:  # the smallest of the most frequent
                    longest, mode = run, levels[rank]
                total, end = total + run * levels[rank], after
            row = after
        features[code, 0] = _before(reached, row) - _before(reached, first)
        number = _before(reached, end) - _before(reached, first)
        if not number:
            continue
        mean, squares, start = total / number, 0.0, first
        while start < end:
            after = _run_end(keys, start)
            squares += (_before(reached, after) - _before(reached, start)) * (levels[keys[start] & _RANK] - mean) ** 2
            start = after
        features[code, 1], features[code, 2], features[code, 3] = mean, mode, np.sqrt(squares / number)
        last = number - 1
        quarter = max(number // 2 - 1, 0) / 2  # the median of the lower half, without the middle value
        positions = (0.0, 0.05 * last, quarter, last / 2, last - quarter, 0.95 * last, float(last))
        for index in range(7):
            whole = int(positions[index])
            below = _value(keys, reached, levels, first, end, whole)
            above = _value(keys, reached, levels, first, end, min(whole + 1, last))
            features[code, 4 + index] = below + (above - below) * (positions[index] - whole)
