"""The comparison on a workspace's verdicts."""

from dataclasses import replace

import polars as pl

from pryless.errors import Refusal
from pryless.evaluation.comparison import Comparison, compare
from pryless.evaluation.labelled import Labelled
from pryless.models.collaborative import Columns
from pryless.progress import Progress, silent

FEWEST_USERS = 5
PATIENT_GROUP = "patient's department"  # as the figures name it
_GROUPS = Columns(user_groups=("role", "department"), patient_groups=(PATIENT_GROUP,), context="relation")


def shortfall(table: pl.DataFrame) -> str | None:
    """What is needed before there is anything to compare."""
    improper, proper = (table.filter(improper=verdict)["user"].n_unique() for verdict in (True, False))
    if min(improper, proper) >= FEWEST_USERS:
        return None
    return (
        f"Comparing models needs improper verdicts on at least {FEWEST_USERS} users, and proper verdicts on as many. "
        f"So far, among the analysed accesses, there are {improper} and {proper}."
    )


def evaluate(
    table: pl.DataFrame,
    split: str = "user",
    n_folds: int = 5,
    identities: bool = True,
    seed: int = 0,
    progress: Progress = silent,
) -> Comparison:
    """One verdict covers many looks by one user, so a random split would score models on verdicts that they saw."""
    if missing := shortfall(table):
        raise Refusal(missing)
    table = table.rename({"patient_group": PATIENT_GROUP})
    signals = table.drop(*_GROUPS.categories(), "day", "improper").columns
    frame = table.with_columns(pl.col(signals).cast(pl.Float64).fill_null(0))
    columns = replace(_GROUPS, features=signals)
    labelled = Labelled(frame, table["improper"].to_numpy(), columns, table["day"].to_numpy(), ("proper", "improper"))
    result = compare(labelled, split, n_folds, identities, seed, progress)
    result.notes.append(
        "A row is one judged look. Most were judged because they ranked high, so they are no fair sample."
    )
    return result
