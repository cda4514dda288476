"""Runs every model on every fold, and sums up the results."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count

import numpy as np
import polars as pl
from scipy.special import expit
from threadpoolctl import threadpool_limits

from pryless.errors import Refusal
from pryless.evaluation.baselines import baseline_scores
from pryless.evaluation.labelled import Labelled
from pryless.evaluation.ladder import GROUPS_ONLY, Rung, ladder
from pryless.evaluation.splits import SPLITS, Fold, folds
from pryless.models.collaborative import train
from pryless.models.collaborative.inputs import Array
from pryless.models.metrics import METRICS, measure
from pryless.models.threads import in_threads
from pryless.progress import Progress, silent

ALL, NEW_USERS, NEW_PATIENTS = "all", "unseen users", "unseen patients"
WITH_HISTORY = " + history"
FEW_OF_A_CLASS = 50


@dataclass
class Comparison:
    labelled: Labelled
    fold: Array  # the fold in which each row was scored, or -1
    subsets: dict[str, Array]  # masks of the scored rows
    scores: dict[str, Array]  # by model, for each row, from the fold that didn't train on it
    notes: list[str]
    seed: int

    @cached_property
    def summary(self) -> pl.DataFrame:
        """Each model's mean and standard deviation over the folds, for all rows and for unseen IDs."""
        positive = self.labelled.positive
        parts = [
            (subset, np.flatnonzero(mask & (self.fold == fold)))
            for subset, mask in self.subsets.items()
            for fold in range(self.fold.max() + 1)
        ]
        measured = pl.DataFrame(
            {"model": model, "subset": subset, "rows": len(rows)} | measure(positive[rows], scores[rows])
            for subset, rows in parts
            for model, scores in self.scores.items()
        )
        spreads = [(pl.col(name).mean(), pl.col(name).std().alias(f"{name}_sd")) for name in METRICS]
        by_model = measured.fill_nan(None).group_by("subset", "model", maintain_order=True)
        return by_model.agg(pl.col("rows").sum(), *(part for spread in spreads for part in spread))

    def table(self, subset: str = ALL) -> pl.DataFrame:
        """The paper's table, as text."""
        rows = self.summary.filter(subset=subset).rows(named=True)
        cells = {title: [_cell(row[name], row[f"{name}_sd"]) for row in rows] for name, title in METRICS.items()}
        return pl.DataFrame({"Model": [row["model"] for row in rows]} | cells)

    def tables(self) -> dict[str, pl.DataFrame]:
        """Under their headings. A subset that is empty, or is everything, gets none."""
        sizes = {subset: int(mask.sum()) for subset, mask in self.subsets.items()}
        return {
            f"{'All' if subset == ALL else subset.capitalize()}: {size:,} rows": self.table(subset)
            for subset, size in sizes.items()
            if subset == ALL or 0 < size < sizes[ALL]
        }


def compare(
    table: Labelled,
    split: str = "random",
    n_folds: int = 5,
    identities: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Comparison:
    outer = _outer_folds(table, split, n_folds, seed)
    explicit = bool(table.columns.categories(identities=False) or table.columns.features)
    if not (identities or explicit):
        raise Refusal("Without identities the models have nothing to read. Name some groups or features.")

    def baselines(with_history: bool, fold: Fold) -> dict[str, Array]:
        scores = baseline_scores(table, *fold, with_history, split, seed)
        return {name + WITH_HISTORY * with_history: values for name, values in scores.items()}

    def collaborative(name: str, rung: Rung, fold: Fold) -> dict[str, Array]:
        known, held_out = fold
        model = train(table.frame[known], table.positive[known], *rung, n_jobs=1)
        return {name: expit(model.logits(table.frame[held_out], n_jobs=1))}

    methods: list[Callable[[Fold], dict[str, Array]]] = [partial(baselines, False)] if explicit else []
    methods.append(partial(baselines, True))
    methods += [partial(collaborative, *rung) for rung in ladder(table.columns, identities, seed).items()]
    jobs, started = [(method, fold) for method in methods for fold in outer], count()

    def run(job: tuple[Callable[[Fold], dict[str, Array]], Fold]) -> dict[str, Array]:
        progress("Comparing the models", next(started) / len(jobs))
        return job[0](job[1])

    scores: dict[str, Array] = {}
    with threadpool_limits(1):  # the jobs already fill every core
        for (_, (_, held_out)), results in zip(jobs, in_threads(run, jobs), strict=True):
            for name, values in results.items():
                scores.setdefault(name, np.full(len(table), np.nan))[held_out] = values

    fold, subsets = (
        np.full(len(table), -1),
        {name: np.zeros(len(table), bool) for name in (ALL, NEW_USERS, NEW_PATIENTS)},
    )
    for number, (known, held_out) in enumerate(outer):
        fold[held_out], subsets[ALL][held_out] = number, True
        for name, ids in ((NEW_USERS, table.users), (NEW_PATIENTS, table.patients)):
            subsets[name][held_out] = ~np.isin(ids[held_out], ids[known])
    return Comparison(table, fold, subsets, scores, _notes(table, split, len(outer), identities, scores), seed)


def _outer_folds(table: Labelled, split: str, n_folds: int, seed: int) -> list[Fold]:
    for name, rows in zip(table.class_names, np.bincount(table.positive, minlength=2), strict=True):
        if rows < n_folds:
            raise Refusal(f"{n_folds} folds need at least {n_folds} rows of each class, but {name!r} has {rows}.")
    outer = folds(table, split, n_folds, seed)
    if not any(0 < table.positive[held_out].sum() < len(held_out) for _, held_out in outer):
        raise Refusal(f"Split by {split}, no fold has both classes to learn from and to score. Try another --split.")
    return outer


def _notes(table: Labelled, split: str, n_folds: int, identities: bool, scores: dict[str, Array]) -> list[str]:
    counts = np.bincount(table.positive, minlength=2)
    notes = [
        f"{len(table):,} rows, of {table.users.max() + 1:,} users and {table.patients.max() + 1:,} patients; "
        f"{counts[1]:,} ({counts[1] / len(table):.1%}) are {table.class_names[1]}.",
        f"Each figure is the mean ± the standard deviation over {n_folds} folds, split {SPLITS[split]}.",
    ]
    if split != "user" and table.labels_follow_users():
        remedy = f", or read the row {GROUPS_ONLY!r}" if GROUPS_ONLY in scores else ""
        who = "models that know the user" if identities else "the baselines with history"
        notes.append(
            f"Warning: nearly every user's labels are all of one class, so {who} can score well just by "
            f"remembering users. Split by user{remedy}."
        )
    if counts.min() < FEW_OF_A_CLASS:
        notes.append(f"With only {counts.min()} rows of one class, differences between models may well be chance.")
    return notes


def _cell(mean: float | None, deviation: float | None) -> str:
    return "n/a" if mean is None else f"{mean:.4f}" + ("" if deviation is None else f" ± {deviation:.4f}")
