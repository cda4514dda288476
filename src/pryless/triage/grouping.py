"""Episodes, and which of them are raised as alerts."""

import polars as pl

from pryless.store import Store
from pryless.triage.guidance import LOOK, LOOK_SCHEMA

LOW = 0.03  # never raised below this
HIGH = 0.5  # always raised from here
PAIR_GAP_DAYS = 90
SPELL_GAP_DAYS = 45


def with_episodes(looks: pl.DataFrame) -> pl.DataFrame:
    """An episode is one user's run of looks at one patient or, where the evidence is about many patients, at them all.

    A judged look stays in its episode, even though its own verdict has lowered its risk.
    """
    judged = pl.col("improper").is_not_null() & (pl.col("prior_risk") >= LOW)
    pair = ("user", "patient")
    about_one, about_many = (pl.col(name).max().over(pair) for name in ("about_one", "about_many"))
    # Several patients on one day, with nothing to single any of them out, are one sitting and one interview.
    sitting = pl.col("loose") & (pl.col("loose").sum().over("user", "day") > 1)
    many = (about_many > about_one.clip(1)) | pl.col("sitting").any().over(pair)
    thread = ("user", "subject")
    gap = pl.when(pl.col("subject").is_null()).then(SPELL_GAP_DAYS).otherwise(PAIR_GAP_DAYS)
    starts = (pl.col("day").diff() > gap).fill_null(True)
    named = (
        looks.filter((pl.col("risk") >= LOW) | judged)
        .with_columns(loose=about_one <= 1)
        .with_columns(sitting=sitting)
        .with_columns(subject=pl.when(~many).then("patient"))
        .sort("day", "patient")
        .with_columns(start=pl.when(starts).then("day").forward_fill().over(thread))
        .select(*LOOK, episode=pl.struct("start", *thread).struct.json_encode())
    )
    return looks.join(named, on=LOOK, how="left", maintain_order="left").drop("about_one", "about_many", "prior_risk")


def episode_looks(store: Store) -> pl.DataFrame:
    """episode, user, patient, day, risk."""
    return _looks(store).select("episode", *LOOK, "risk")


def episodes(store: Store) -> pl.DataFrame:
    """Each episode, riskiest first, told by its riskiest look.

    A high risk is always raised. Middling ones get what is left of the budget of the week in which they began.
    """
    of_one = (
        pl.col("reasons")
        .str.replace_all(r"(^|[.:] )(?:The|This) (patient|record) ", "${1}One of the ${2}s ")
        .str.replace_all(r"(opened|for) (?:the|this) (record|look)\b", "${1} one of the ${2}s")
    )
    found = (
        _looks(store)
        .group_by("episode", maintain_order=True)
        .agg(
            pl.col("user", "risk", "reasons").first(),
            first_day=pl.col("day").min(),
            last_day=pl.col("day").max(),
            several=pl.col("patient").n_unique() > 1,
        )
        .with_columns(reasons=pl.when("several").then(of_one).otherwise("reasons"))
    )
    week = (pl.col("first_day") + 3) // 7  # Day 0 was a Thursday.
    within_budget = pl.int_range(pl.len()).over(week) < store.settings.reviews_a_week
    raised = (pl.col("risk") >= HIGH) | ((pl.col("risk") >= LOW) & within_budget)
    return found.select("episode", "user", "risk", raised.alias("raised"), "first_day", "last_day", "reasons")


def _looks(store: Store) -> pl.DataFrame:
    return store.query("""
        SELECT episode, user, patient, day, risk, reasons FROM ranked_looks WHERE episode IS NOT NULL
        ORDER BY risk DESC, day, user, patient""").cast(LOOK_SCHEMA)
