"""The kernels of stochastic gradient descent.

Each number has a precision: its prior's, plus the curvature of the rows that it has met. Its step is its gradient
over its precision, so a new ID moves quickly, a well-known one slowly, and there is no learning rate to tune.
"""

from typing import Any

import numpy as np

from pryless.models.collaborative import lanes
from pryless.models.collaborative.inputs import LABEL, OFFSET, WEIGHT, Array
from pryless.models.collaborative.lanes import AHEAD, LANES
from pryless.models.compiled import inlined, kernel

VALUE, PRECISION = range(2)
ONE = np.float32(1)
ZERO = np.float32(0)
TWO_IDS = (0, 1), (1, 2), (2, 2)  # passed as None, these sides are compiled in, and their loops vanish
LONGEST_STEP = np.float32(3)  # in logits; the curvature at one point says little beyond that


@inlined
def slopes(logit: float, label: float, noise: Any) -> tuple[float, float]:
    """The gradient and curvature of one row's loss: logistic if `noise` is 0, else square with that variance."""
    chance = ONE / (ONE + np.exp(-logit))
    spread = chance * (ONE - chance)
    share = spread / noise if noise else ONE
    return (chance - label) * share, spread * share


def all_slopes(logits: Array, targets: Array, noise: float) -> tuple[Array, Array]:
    gradient, curvature = np.empty((2, len(logits)), np.float32)
    _all_slopes(logits, targets, noise, gradient, curvature)
    return gradient, curvature


@kernel
def _all_slopes(logits: Array, targets: Array, noise: float, gradient: Array, curvature: Array) -> None:
    for row in range(len(logits)):
        slope, bend = slopes(logits[row] + targets[row, OFFSET], targets[row, LABEL], noise)
        gradient[row], curvature[row] = slope * targets[row, WEIGHT], bend * targets[row, WEIGHT]


def losses(logits: Array, targets: Array, noise: float) -> Array:
    logits = logits + targets[:, OFFSET]
    surprise = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
    if noise:
        return np.asarray(targets[:, WEIGHT] * (np.exp(logits - surprise) - targets[:, LABEL]) ** 2 / (2 * noise))
    return np.asarray(targets[:, WEIGHT] * (surprise - targets[:, LABEL] * logits))


@inlined
def _pooled(vectors: Array, levels: Array, row: int, columns: tuple[int, int], block: int, start: np.float32) -> Any:
    pooled = lanes.repeated(start)
    for column in range(columns[0], columns[1]):
        pooled = pooled + lanes.load(vectors, np.uint32(levels[row, column]), block)
    return pooled


@inlined
def _move(
    vectors: Array, precisions: Array, levels: Array, row: int, columns: tuple[int, int], block: int, push: Any
) -> None:
    for column in range(columns[0], columns[1]):
        level = np.uint32(levels[row, column])
        lanes.store(
            vectors, level, block, lanes.load(vectors, level, block) + push * lanes.repeated(ONE / precisions[level])
        )


@inlined
def _doubt(precisions: Array, levels: Array, row: int, columns: tuple[int, int]) -> Any:
    doubt = ZERO
    for column in range(columns[0], columns[1]):
        doubt += ONE / precisions[np.uint32(levels[row, column])]
    return doubt


@inlined
def _firm_up(precisions: Array, levels: Array, row: int, columns: tuple[int, int], curvature: float) -> None:
    for column in range(columns[0], columns[1]):
        precisions[np.uint32(levels[row, column])] += curvature


@kernel
def sweep(
    rows: tuple[Array, Array, Array, Array],
    state: tuple[Array, Array, Array, Array],
    sides: tuple[tuple[int, int], tuple[int, int], tuple[int, int]] | None,
    n_factors: int,
    noise_variance: float,
    times_over: float,
    scores: Array,
) -> None:
    """Learn from each row in turn or, if `scores` has rows, write there each row's logit and latent term.

    The latent term is sum(user * patient * (1 + context)), where the user's and the patient's vectors are the
    sums of their groups' and their own. `times_over` is how often the precisions count the data.
    Indices are made unsigned to spare numba its test for negative ones.
    """
    levels, slots, features, targets = rows
    biases, weights, vectors, precisions = state
    noise, passes = np.float32(noise_variance), np.float32(times_over)
    users, patients, contexts = TWO_IDS if sides is None else sides
    families, share = slots.shape[1], ONE / np.float32(max(n_factors, 1))
    for row in range(len(levels)):
        if row + AHEAD < len(levels) and n_factors:
            for family in range(families):
                lanes.prefetch(biases, slots[row + AHEAD, family], 0)
            for level in (levels[row + AHEAD, users[0]], levels[row + AHEAD, patients[0]]):
                lanes.prefetch(precisions, level)
                lanes.prefetch(vectors, level, 0)
                lanes.prefetch(vectors, level, LANES - 1)

        logit = doubt = ZERO  # doubt: the variance of the logit
        for family in range(families):
            slot = np.uint32(slots[row, family])
            logit += biases[slot, VALUE]
            doubt += ONE / biases[slot, PRECISION]
        for feature in range(features.shape[1]):
            logit += weights[feature, VALUE] * features[row, feature]
            doubt += features[row, feature] * features[row, feature] / weights[feature, PRECISION]
        latent = user_pull = patient_pull = context_pull = ZERO  # pulls: the squared lengths of the gradients
        for block in range(0, n_factors, LANES):
            user = _pooled(vectors, levels, row, users, block, ZERO)
            patient = _pooled(vectors, levels, row, patients, block, ZERO)
            context = _pooled(vectors, levels, row, contexts, block, ONE)
            to_user, to_patient, to_context = patient * context, user * context, user * patient
            latent += lanes.total(user * to_user)
            user_pull += lanes.total(to_user * to_user)
            patient_pull += lanes.total(to_patient * to_patient)
            if contexts[1] > contexts[0]:
                context_pull += lanes.total(to_context * to_context)
        if len(scores):
            scores[row, 0], scores[row, 1] = logit + latent, latent
            continue

        slope, bend = slopes(logit + latent + targets[row, OFFSET], targets[row, LABEL], noise)
        slope, bend = slope * targets[row, WEIGHT], bend * targets[row, WEIGHT]
        all_doubt = (
            doubt
            + user_pull * _doubt(precisions, levels, row, users)
            + patient_pull * _doubt(precisions, levels, row, patients)
            + context_pull * _doubt(precisions, levels, row, contexts)
        )
        # Newton's step for the logit as a whole, so that many terms moving at once don't overshoot.
        step = -slope / max(ONE + bend * all_doubt, abs(slope) * all_doubt * (ONE / LONGEST_STEP))
        for family in range(families):
            slot = np.uint32(slots[row, family])
            own_doubt = ONE / biases[slot, PRECISION]
            biases[slot, VALUE] += step * own_doubt
            # A row says little about one bias while the row's other terms are in doubt.
            biases[slot, PRECISION] += bend / (ONE + passes * bend * max(doubt - own_doubt, ZERO))
        for feature in range(features.shape[1]):
            weights[feature, VALUE] += step * features[row, feature] / weights[feature, PRECISION]
            weights[feature, PRECISION] += bend * features[row, feature] * features[row, feature]
        for block in range(0, n_factors, LANES):
            user = _pooled(vectors, levels, row, users, block, ZERO)
            patient = _pooled(vectors, levels, row, patients, block, ZERO)
            push = _pooled(vectors, levels, row, contexts, block, ONE) * lanes.repeated(step)
            _move(vectors, precisions, levels, row, users, block, patient * push)
            _move(vectors, precisions, levels, row, patients, block, user * push)
            _move(vectors, precisions, levels, row, contexts, block, user * patient * lanes.repeated(step))
        _firm_up(precisions, levels, row, users, bend * share * user_pull)
        _firm_up(precisions, levels, row, patients, bend * share * patient_pull)
        _firm_up(precisions, levels, row, contexts, bend * share * context_pull)


@kernel
def shrink(biases: Array, family: Array, priors: Array, kept: float) -> None:
    """Forget some of the past passes' precision, and apply the prior once more."""
    for slot in range(len(biases)):
        past = biases[slot, PRECISION] * np.float32(kept)
        biases[slot, PRECISION] = past + priors[family[slot]]
        biases[slot, VALUE] *= past / biases[slot, PRECISION]


@kernel
def add_curvature(biases: Array, slots: Array, targets: Array, curvatures: Array) -> None:
    for row in range(len(slots)):
        for family, slot in enumerate(slots[row]):
            biases[slot, PRECISION] += curvatures[family] * targets[row, WEIGHT]


@kernel
def spread_by_family(biases: Array, family: Array, applied: Array, squares: Array, determined: Array) -> None:
    """Add up each family's squares, and how many of its biases the data, rather than the prior, has set."""
    for slot in range(1, len(biases)):
        squares[family[slot]] += biases[slot, VALUE] ** 2
        determined[family[slot]] += max(ONE - applied[family[slot]] / biases[slot, PRECISION], ZERO)
