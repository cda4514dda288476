"""The paper's model: feature weights, biases and latent vectors, and the passes that train them."""

from dataclasses import dataclass

import numpy as np

from pryless.errors import Refusal
from pryless.models.collaborative import descent
from pryless.models.collaborative.descent import PRECISION, VALUE
from pryless.models.collaborative.encoding import Encoder, Rows
from pryless.models.collaborative.inputs import LABEL, OFFSET, WEIGHT, Array
from pryless.models.collaborative.lanes import LANES
from pryless.models.collaborative.slots import gather, with_room

KEPT = 0.75  # of the precision, from one pass to the next: less is noisier, more is slower
FIRST_SIZE = 0.1  # of a vector's entries; at zero the latent term has no gradient
WEIGHT_PRIOR = 2.0
STRONGEST_PRIOR = 300.0  # a family that has shown nothing yet can still learn later
NO_SCORES = np.zeros((0, 2), np.float32)


def base_rate(targets: Array) -> float:
    """The weighted share of positive labels, kept off 0 and 1."""
    weights = targets[:, WEIGHT]
    return float((np.sum(targets[:, LABEL] * weights, dtype=float) + 0.5) / (np.sum(weights, dtype=float) + 1))


def check_finite(*arrays: Array) -> None:
    if not all(np.isfinite(array).all() for array in arrays):
        raise Refusal("Training diverged, so it was stopped. Raise the shrinkage, or check the weights and features.")


def values_at(biases: Array, slots: Array) -> Array:
    return np.asarray(gather(biases, slots)[VALUE].T)


def padded(vectors: Array) -> Array:
    """Whole blocks of lanes. The zeros that are added have no gradient, so they stay."""
    missing = -vectors.shape[1] % LANES
    return np.pad(vectors, ((0, 0), (0, missing))) if missing else vectors


def random_vectors(random: np.random.Generator, sizes: Array, n_factors: int) -> Array:
    vectors = random.random((len(sizes), n_factors), np.float32)
    vectors -= 0.5
    vectors *= sizes[:, None] * 12**0.5
    return padded(vectors)


@dataclass
class Factors:
    biases: Array  # value and precision, by slot
    weights: Array  # value and precision, for the intercept and each feature
    vectors: Array  # by level
    vector_precisions: Array
    priors: Array  # by family
    vector_prior: float
    noise: float

    @property
    def state(self) -> tuple[Array, Array, Array, Array]:
        return self.biases, self.weights, self.vectors, self.vector_precisions

    def copy(self) -> "Factors":
        biases, weights, vectors, precisions = (array.copy() for array in self.state)
        return Factors(biases, weights, vectors, precisions, self.priors, self.vector_prior, self.noise)

    def scores(self, encoder: Encoder, rows: Rows) -> Array:
        """Each row's logit, and the latent term within it."""
        scores = np.empty((len(rows), 2), np.float32)
        self.sweep(encoder, rows, scores=scores)
        return scores

    def terms(self, encoder: Encoder, rows: Rows) -> tuple[Array, Array]:
        """Each row's biases, and its latent term."""
        latent = self.scores(encoder, rows)[:, 1]  # first, as it brings the biases into the cache
        return values_at(self.biases, rows.slots), latent

    def sweep(self, encoder: Encoder, rows: Rows, passes: float = 1, scores: Array = NO_SCORES) -> None:
        arrays = rows.levels, rows.slots, rows.features, rows.targets
        users, patients, contexts = ((side.start, side.stop) for side in encoder.sides)
        sides = None if (users, patients, contexts) == descent.TWO_IDS else (users, patients, contexts)
        n_factors = min(encoder.n_factors, self.vectors.shape[1])
        descent.sweep(arrays, self.state, sides, n_factors, self.noise, float(passes), scores)

    def settle(self, encoder: Encoder, rows: Rows) -> None:
        """Ready a fitted model for later rows.

        Training leaves a bias in doubt when others could stand in for it, though their sum is well known. A few
        later rows would then move whole groups, so each bias now counts all of its rows, and the biases of
        groups, which all move together, share one step.
        """
        rate = base_rate(rows.targets)
        of_groups = ~np.isin(encoder.slots.families, encoder.id_columns).any(axis=1)
        sharing = np.where(of_groups, of_groups.sum(), 1)
        self.biases[1:, PRECISION] = self.priors[encoder.slots.family[1 : len(self.biases)]]
        descent.add_curvature(self.biases, rows.slots, rows.targets, rate * (1 - rate) * sharing)

    def admit(self, encoder: Encoder, first_level: int, first_slot: int) -> None:
        """Make room for the levels and slots from these on, which start at their prior."""
        levels, slots = slice(first_level, encoder.levels.size), slice(first_slot, encoder.slots.size)
        self.biases = with_room(self.biases, slots.stop)
        self.biases[slots, PRECISION] = self.priors[encoder.slots.family[slots]]
        self.vectors = with_room(self.vectors, levels.stop)
        self.vector_precisions = with_room(self.vector_precisions, levels.stop)
        self.vector_precisions[levels] = self.vector_prior


class Descent:
    """One run of training on some stretches of rows, a pass at a time."""

    def __init__(self, encoder: Encoder, parts: list[Rows], vector_prior: float) -> None:
        self.encoder, self.parts = encoder, [part for part in parts if len(part)]
        options, families = encoder.options, encoder.slots.families
        rate = base_rate(np.concatenate([part.targets for part in parts]))

        single = families[:, 0] == families[:, 1]
        # Before any evidence, many families share about as much variance as a few would.
        self.first_priors = np.where(single, 0.8 * np.sqrt(single.sum()), 1.6 * np.sqrt((~single).sum()))
        if options.shrinkage:
            self.first_priors[:] = options.shrinkage
        self.applied = self.first_priors.astype(np.float32)
        self.family = encoder.slots.family[: encoder.slots.size]
        biases = np.zeros((len(self.family), 2), np.float32)
        biases[:, PRECISION] = np.append(self.applied, 1)[self.family]  # with no family there is still slot 0

        weights = np.zeros((parts[0].features.shape[1], 2), np.float32)
        self.weight_priors = np.full(len(weights), options.shrinkage or WEIGHT_PRIOR, np.float32)
        self.weight_priors[0] = 1e-3
        weights[:, PRECISION] = self.weight_priors
        weights[0] = _first_intercept(parts, rate) if options.intercept else 0, 1

        sizes, self.vector_priors = self._vector_priors(vector_prior, rate * (1 - rate))
        vectors = random_vectors(np.random.default_rng(options.seed), sizes, encoder.n_factors)
        noise = rate * (1 - rate) if options.loss == "square" else 0.0
        precisions = self.vector_priors.copy()
        self.factors = Factors(biases, weights, vectors, precisions, self.applied.copy(), 2 * vector_prior, noise)
        self.epochs, self.passes = 0, 1.0

    def _vector_priors(self, strength: float, variance: float) -> tuple[Array, Array]:
        """Each level's starting size and prior precision.

        Noise pulls on a vector with the root of its curvature, so a prior that grows likewise lets one strength
        suit rare and common IDs, and small and large tables.
        """
        count = self.encoder.levels.size
        sizes, priors = np.zeros(count, np.float32), np.full(count, strength, np.float32)
        for side, columns in enumerate(self.encoder.sides):
            for column in columns:
                met = sum(np.bincount(part.levels[:, column], part.targets[:, WEIGHT], count) for part in self.parts)
                seen = np.flatnonzero(met)
                curvature = np.asarray(met)[seen] * variance
                if side < 2:
                    sizes[seen] = FIRST_SIZE / np.sqrt(len(columns))
                    priors[seen] = strength * np.sqrt(len(columns) * (1 + curvature))
                else:  # a context that could grow freely would undo the other vectors' shrinkage
                    priors[seen] = 4 + 0.03 * curvature
        return sizes, priors

    def advance(self) -> None:
        if self.epochs:
            self._apply_priors()
        for part in self.parts:
            self.factors.sweep(self.encoder, part, self.passes)
        self.epochs += 1
        check_finite(self.factors.weights)  # a step that isn't finite always reaches these

    def _apply_priors(self) -> None:
        factors = self.factors
        if self.epochs > 1 and not self.encoder.options.shrinkage:
            # MacKay's evidence update, at most doubling or halving, with one made-up bias of the first prior's size.
            squares, determined = np.zeros((2, len(self.applied)))
            descent.spread_by_family(factors.biases, self.family, self.applied, squares, determined)
            wanted = np.minimum((determined + 1) / (squares + 1 / self.first_priors), STRONGEST_PRIOR)
            factors.priors = np.clip(wanted, factors.priors / 2, factors.priors * 2).astype(np.float32)
        descent.shrink(factors.biases[1:], self.family[1:], factors.priors, KEPT)
        descent.shrink(factors.weights, np.arange(len(factors.weights), dtype=np.int16), self.weight_priors, KEPT)
        past = factors.vector_precisions * KEPT
        factors.vector_precisions = past + self.vector_priors
        factors.vectors *= (past / factors.vector_precisions)[:, None]
        self.applied = self.applied * KEPT + factors.priors
        self.passes = self.passes * KEPT + 1

    def result(self) -> Factors:
        """A copy whose precisions count each row once, ready for rows that come later."""
        result = self.factors.copy()
        check_finite(*result.state)
        for counted in (result.biases[:, PRECISION], result.weights[:, PRECISION], result.vector_precisions):
            counted /= self.passes
        return result

    def run(self, epochs: int) -> Factors:
        for _ in range(epochs):
            self.advance()
        return self.result()


def _first_intercept(parts: list[Rows], rate: float) -> float:
    offsets = np.concatenate([part.targets[:, OFFSET] for part in parts])
    return float(np.log(rate / (1 - rate)) - offsets.mean(dtype=float))
