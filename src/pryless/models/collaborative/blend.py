"""Weighs the paper's terms, each cell's history, the features' bends and the trees. Not in the paper.

Every input is scored out of fold, so a term counts for what it adds on rows that it hasn't seen.
"""

from dataclasses import dataclass

import numpy as np

from pryless.models.collaborative.bends import Curve, Slopes, sloped_families, sloped_feature
from pryless.models.collaborative.descent import PRECISION, VALUE
from pryless.models.collaborative.encoding import Encoder, Rows
from pryless.models.collaborative.factors import Factors, check_finite, values_at
from pryless.models.collaborative.history import TOTAL, History
from pryless.models.collaborative.inputs import LABEL, OFFSET, WEIGHT, Array
from pryless.models.collaborative.ridge import ridge
from pryless.models.collaborative.search import Search
from pryless.models.collaborative.slots import with_room
from pryless.models.collaborative.trees import NO_FOREST, Forest, grow
from pryless.models.threads import one_blas_thread

FEWEST_OF_A_CLASS = 15
FEWEST_FOR_TREES = 40
FIRST_SCALE = 0.8  # out of fold, a sum of many terms is a little overconfident
SCALE_FLOOR = 10.0  # the least penalty on rescaling one family
ENOUGH_OF_A_CLASS = 1000
CORRECTION_PRIOR = 8.0
CROWDED = np.log(100)  # rows to a cell


@dataclass
class Blend:
    base: float
    scales: Array  # for each family's bias, then for the latent term
    weights: Array  # for each feature
    curves: Array  # for each feature, its height at each knot
    slopes: Array  # by slot
    history_weights: Array  # by shape and family
    history_centres: Array  # by family, so that a usual history adds nothing
    history: History
    forest: Forest
    corrections: Array  # value and precision by slot: what rows since the fit have shown that the rest misses

    def terms(self, encoder: Encoder, factors: Factors, rows: Rows) -> list[Array]:
        """The base, biases, latent term, features, histories and trees."""
        biases, latent = factors.terms(encoder, rows)
        shapes, features = self.history.shapes(rows), rows.features[:, 1:]
        bias_terms = biases * self.scales[:-1]
        if self.history.rows > self.history.first_rows:  # else there are none
            bias_terms += values_at(self.corrections, rows.slots)
        feature_terms = features * self.weights
        if features.size:
            for family in sloped_families(encoder):
                bias_terms[:, family] += self.slopes[rows.slots[:, family]] * sloped_feature(encoder, rows, family)
            for index in np.flatnonzero(self.curves.any(axis=1)):
                feature_terms[:, index] += np.interp(features[:, index], encoder.knots[index], self.curves[index])
        histories = sum(map(np.multiply, shapes, self.history_weights)) - self.history_centres
        trees = np.zeros(len(rows))
        if len(self.forest.roots):
            trees = self.forest.logits(_tree_inputs(encoder, self.history, features, biases, latent, shapes))
        return [np.full(len(rows), self.base), bias_terms, latent * self.scales[-1], feature_terms, histories, trees]

    def admit(self, encoder: Encoder, first_slot: int) -> None:
        slots, history = slice(first_slot, encoder.slots.size), self.history
        history.tallies = with_room(history.tallies, slots.stop)
        history.company = with_room(history.company, encoder.levels.size)
        self.slopes = with_room(self.slopes, slots.stop)
        self.corrections = with_room(self.corrections, slots.stop)
        # A cell that the fit knew well is slow to be corrected.
        known = history.tallies[slots, TOTAL] * (history.rate * (1 - history.rate))
        self.corrections[slots, PRECISION] = CORRECTION_PRIOR * len(encoder.slots.families) + known


def blend(encoder: Encoder, rows: Rows, found: Search, curved: Array, n_jobs: int | None) -> Blend | None:
    """None if there is too little to learn from, which leaves the paper's model."""
    first = found.held_out[0][0].start if found.held_out else len(rows)
    held, noise, options = rows[first:], found.factors.noise, encoder.options
    positives = held.targets[:, LABEL].sum(dtype=float)
    rarer = min(positives, len(held) - positives)
    if rarer < FEWEST_OF_A_CLASS:
        return None
    by_fold = [factors.terms(encoder, rows[fold]) for fold, factors in found.held_out]
    biases, latent = (np.concatenate(parts) for parts in zip(*by_fold, strict=True))
    history, shapes = History.of(encoder, rows, first)
    features, total = held.features[:, 1:], biases.sum(axis=1) + latent
    curves = [Curve.of(encoder, held, feature) for feature in curved]
    slopes = [Slopes.of(encoder, held, family) for family in sloped_families(encoder)]
    # A heavy row is still one piece of evidence on how far a term can be trusted (Kish's effective sample size).
    targets, weight = held.targets.copy(), held.targets[:, WEIGHT].astype(float)
    targets[:, WEIGHT] = weight * weight.sum() / np.sum(weight**2)

    # The features' weights are fitted afresh: the folds' own would hint at the labels that they left out.
    blocks = [held.features[:, :1], np.column_stack([total, latent]), biases, features, *shapes]
    blocks += [curve.columns for curve in curves] + [each.columns for each in slopes]
    of_shapes, floors = slice(4, 4 + len(shapes)), np.ones(len(blocks))
    # With few labels, luck can pass for evidence, so the paper's terms are left nearly as they are.
    caution = (ENOUGH_OF_A_CLASS / rarer) ** 2
    floors[1], floors[2], floors[of_shapes] = max(1, caution), max(SCALE_FLOOR, caution), max(1, caution)
    base = float(found.factors.weights[0, VALUE])
    fitted, means, logits = _weigh(blocks, floors, base + FIRST_SCALE * total, targets, noise, bool(options.intercept))

    forest, share = NO_FOREST, 0.0
    tree_base = np.log(history.rate / (1 - history.rate)) - targets[:, OFFSET].mean() if options.intercept else 0.0
    # Two columns alone leave trees nothing to combine that their pair's terms don't.
    if options.trees and rarer >= FEWEST_FOR_TREES and (features.size or len(encoder.categories) > 2):
        inputs = _tree_inputs(encoder, history, features, biases, latent, shapes)
        forest, share = grow(inputs, targets, tree_base, logits, noise, options.seed, n_jobs)

    fitted = [weights * (1 - share) for weights in fitted]
    shifts = [mean * weights for mean, weights in zip(means, fitted, strict=True)]
    (intercept,), (of_total, of_latent), of_biases, of_features = fitted[:4]
    centres = np.sum(shifts[of_shapes], axis=0)
    result = Blend(
        base=float((1 - share) * base + share * tree_base + intercept - np.concatenate(shifts).sum() + centres.sum()),
        scales=(1 - share) * FIRST_SCALE + of_total + np.append(of_biases, of_latent),
        weights=of_features,
        curves=np.zeros(encoder.knots.shape),
        slopes=np.zeros(encoder.slots.size, np.float32),
        history_weights=np.stack(fitted[of_shapes]),
        history_centres=centres,
        history=history,
        forest=forest,
        corrections=np.zeros((encoder.slots.size, 2), np.float32),
    )
    of_bends = iter(fitted[of_shapes.stop :])
    for curve in curves:
        result.curves[curve.feature] = next(of_bends)[curve.column_of_knot]
    for each in slopes:
        each.fill(result.slopes, encoder, next(of_bends))
    result.admit(encoder, 0)
    return result


def _weigh(
    blocks: list[Array], floors: Array, start: Array, targets: Array, noise: float, centred: bool
) -> tuple[list[Array], list[Array], Array]:
    """Each block's weights, the means that were taken from its columns, and the logits that result."""
    widths = [block.shape[1] for block in blocks]
    columns = np.concatenate(blocks, axis=1, dtype=np.float32)
    means = columns.mean(axis=0, dtype=float) * centred
    means[0] = 0  # the intercept's
    columns -= means.astype(np.float32)
    with one_blas_thread():  # sums that are split over threads differ in their last bits
        fitted = ridge(columns, np.repeat(np.arange(len(blocks)), widths), floors, start, targets, noise)
        logits = start + columns @ fitted.astype(np.float32)
    check_finite(fitted)
    edges = np.cumsum(widths)[:-1]
    return np.split(fitted, edges), np.split(means, edges), logits


def tree_width(encoder: Encoder, history: History) -> int:
    return len(encoder.columns.features) + len(encoder.categories) + 2 + 2 * int(_for_trees(encoder, history).sum())


def _for_trees(encoder: Encoder, history: History) -> Array:
    """Which families' histories trees get. Where cells are crowded, they cut features better than bins do."""
    return np.asarray((encoder.slots.families[:, -1] < len(encoder.categories)) | (history.usual < CROWDED))


def _tree_inputs(
    encoder: Encoder, history: History, features: Array, biases: Array, latent: Array, shapes: list[Array]
) -> Array:
    categories, shown = len(encoder.categories), _for_trees(encoder, history)
    unbinned = biases[:, encoder.slots.families[:, -1] < categories].sum(axis=1) + latent
    log_counts, log_odds = shapes[:2]
    return np.column_stack(
        [features, biases[:, :categories], latent, unbinned, log_counts[:, shown], log_odds[:, shown]]
    )
