"""The eleven features of Boddy et al. (Table II), for each ID over its values."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from pryless.models.neighbours import Floats
from pryless.models.standalone import helper, standalone
from pryless.models.threads import in_threads

Codes = NDArray[np.uint32]
Counts = NDArray[np.int64]


def describe(groupings: Sequence[tuple[Codes, int]], values: Floats, counts: Counts | None = None) -> list[Floats]:
    """For each grouping (a code for each value, and the number of codes), a row of features for each code.

    The columns are those of `settings.FEATURES`. A value stands `counts` times. NaN counts only in the frequency,
    and a code past the last is left out.
    """
    order = np.argsort(values)
    ordered, times = values[order], np.ones(0, np.int64) if counts is None else counts[order]

    def features_of(grouping: tuple[Codes, int]) -> Floats:
        codes, size = grouping
        features = np.full((size, 11), np.nan)
        scratch = np.zeros((2, size + 2), np.int64), np.empty(len(values)), np.empty_like(times)
        _describe(codes[order], ordered, times, features, *scratch)
        return features

    return in_threads(features_of, groupings)


@helper
def _at(values: Floats, reached: Counts, position: float) -> float:
    """The value at a position of the sorted sample, counted from 0, interpolating between two."""
    whole = int(position)
    below = np.searchsorted(reached, whole, side="right") if len(reached) else whole
    if position == whole:
        return float(values[below])
    above = below + (reached[below] <= whole + 1 if len(reached) else 1)
    return float(values[below] + (values[above] - values[below]) * (position - whole))


@standalone
def _describe(
    codes: Codes,
    values: Floats,
    counts: Counts,
    features: Floats,
    tallies: Counts,
    grouped: Floats,
    grouped_counts: Counts,
) -> None:
    """`values` are sorted, NaN last. Empty `counts` mean one of each."""
    size, frequency, start = len(features), tallies[0], tallies[1]
    for row in range(len(codes)):
        if codes[row] < size:
            frequency[codes[row]] += counts[row] if len(counts) else 1
            start[codes[row] + 2] += values[row] == values[row]
    for code in range(size):
        start[code + 2] += start[code + 1]
    for row in range(len(codes)):
        if codes[row] < size and values[row] == values[row]:
            place = start[codes[row] + 1]
            grouped[place] = values[row]
            if len(counts):
                grouped_counts[place] = counts[row]
            start[codes[row] + 1] += 1

    for code in range(size):
        features[code, 0] = frequency[code]
        own, reached = grouped[start[code] : start[code + 1]], grouped_counts[start[code] : start[code + 1]]
        if not len(own):
            continue
        # Runs of equal values are summed as one, so the result is the same however they were counted.
        total, number, run, longest, mode = 0.0, 0, 0, 0, own[0]
        for place in range(len(own)):
            run += reached[place] if len(counts) else 1
            if len(counts):
                reached[place] = number + run
            if place + 1 == len(own) or own[place + 1] != own[place]:
                if run > longest:  # the smallest of the most frequent
                    longest, mode = run, own[place]
                total, number, run = total + run * own[place], number + run, 0
        mean, squares, before = total / number, 0.0, 0
        for place in range(len(own)):
            if place + 1 == len(own) or own[place + 1] != own[place]:
                through = reached[place] if len(counts) else place + 1
                squares, before = squares + (through - before) * (own[place] - mean) ** 2, through
        last = number - 1
        quarter = max(number // 2 - 1, 0) / 2  # the median of the lower half, without the middle value
        features[code, 1], features[code, 2], features[code, 3] = mean, mode, np.sqrt(squares / number)
        positions = (0.0, 0.05 * last, quarter, last / 2, last - quarter, 0.95 * last, float(last))
        for index in range(7):
            features[code, 4 + index] = _at(own, reached, positions[index])
