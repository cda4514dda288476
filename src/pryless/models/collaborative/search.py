"""Picks the vectors' shrinkage and the number of passes on held-out rows, and scores rows out of fold."""

import math
from dataclasses import dataclass

import numpy as np

from pryless.models.collaborative.descent import losses
from pryless.models.collaborative.encoding import Encoder, Rows
from pryless.models.collaborative.factors import Descent, Factors
from pryless.models.threads import in_threads

FOLDS = 5
FEWEST_ROWS = 30  # to hold any out
JUDGING_ROWS = 600  # held-out rows that are enough to choose by
BLENDING_ROWS = 40_000  # and enough to weigh the terms by
LARGE = 400_000  # rows, from which one run that is shown its held-out rows last stands in for a refit
STRENGTHS = (0.3, 0.55, 0.9, 1.5, 2.7, 8.0)
FIRST_TRIED = (2, 3)
USUAL_EPOCHS, FEWEST_EPOCHS, MOST_EPOCHS = 10, 8, 40
PATIENCE = 2
WORTHWHILE = 2e-4  # relative fall in loss


@dataclass
class Trial:
    loss: float
    epochs: int
    strength: float
    by_fold: list[Factors]


@dataclass
class Search:
    factors: Factors
    epochs: int
    strength: float
    held_out: list[tuple[slice, Factors]]  # the last rows, in order, each with a model that never saw them


def search(encoder: Encoder, rows: Rows, n_jobs: int | None) -> Search:
    """The rows must be in random order."""
    options, count = encoder.options, len(rows)
    size = min(count // FOLDS, BLENDING_ROWS)

    def start(fold: slice, strength: float) -> Descent:
        return Descent(encoder, [rows[: fold.start], rows[fold.stop :]], strength)

    def folds(wanted: int) -> list[slice]:
        return [slice(count - (i + 1) * size, count - i * size) for i in range(min(FOLDS, math.ceil(wanted / size)))]

    def attempt(strength: float) -> Trial:
        judged = folds(JUDGING_ROWS)
        return _trial([start(fold, strength) for fold in judged], [rows[fold] for fold in judged], strength)

    no_fold = slice(count, count)
    if count < FEWEST_ROWS or (options.plain and options.shrinkage and options.n_epochs):
        strength, epochs = options.shrinkage or STRENGTHS[FIRST_TRIED[1]], options.n_epochs or USUAL_EPOCHS
        return Search(start(no_fold, strength).run(epochs), epochs, strength, [])

    if options.shrinkage or not encoder.n_factors:
        best = attempt(options.shrinkage or STRENGTHS[-1])
    else:
        weaker, stronger = in_threads(attempt, [STRENGTHS[index] for index in FIRST_TRIED], n_jobs)
        downwards = weaker.loss < stronger.loss
        best = weaker if downwards else stronger
        further = STRENGTHS[: FIRST_TRIED[0]][::-1] if downwards else STRENGTHS[FIRST_TRIED[1] + 1 :]
        for strength in further if count < LARGE else ():
            trial, previous = attempt(strength), best
            best = min(best, trial, key=lambda trial: trial.loss)
            if trial.loss > previous.loss * (1 - WORTHWHILE):
                break

    wanted = [] if options.plain else folds(BLENDING_ROWS)
    if count >= LARGE:
        final, others = best.by_fold[0].copy(), []
        final.sweep(encoder, rows[count - size :], passes=0)
    else:
        remaining = [no_fold, *wanted[len(best.by_fold) :]]
        final, *others = in_threads(lambda fold: start(fold, best.strength).run(best.epochs), remaining, n_jobs)
    return Search(final, best.epochs, best.strength, list(zip(wanted, best.by_fold + others, strict=False))[::-1])


def _trial(runs: list[Descent], held_out: list[Rows], strength: float) -> Trial:
    encoder = runs[0].encoder

    def loss() -> float:
        return sum(
            float(losses(run.factors.scores(encoder, rows)[:, 0], rows.targets, run.factors.noise).sum(dtype=float))
            for run, rows in zip(runs, held_out, strict=True)
        )

    if epochs := encoder.options.n_epochs:
        by_fold = [run.run(epochs) for run in runs]
        return Trial(loss(), epochs, strength, by_fold)
    best, last_gain = Trial(np.inf, 0, strength, []), 0
    for epoch in range(1, MOST_EPOCHS + 1):
        for run in runs:
            run.advance()
        # The blend can scale a term down, but it needs each family's shrinkage to have settled.
        if (encoder.options.plain or epoch >= FEWEST_EPOCHS) and (now := loss()) < best.loss:
            last_gain = epoch if now < best.loss * (1 - WORTHWHILE) else last_gain
            best = Trial(now, epoch, strength, [run.result() for run in runs])
        # The latent term takes a few passes to rise out of its random start.
        if epoch >= max(FEWEST_EPOCHS, last_gain + PATIENCE):
            break
    return best
