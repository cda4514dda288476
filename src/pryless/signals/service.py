"""Which groups serve which: a collaborative filter on the log's own team-by-place counts, with no labels.

It lets alike teams and alike places inform one another, where `care` reads each team's counts alone.
"""

import polars as pl

from pryless.signals.signal import Signal
from pryless.store import Engine

WEIGHT = 0.15  # Small, since care has already weighed most of the same looks.
MOST_LOGIT = 4
MOST_TRIALS = 30
MOST_PLACES = 200
FEWEST_GROUPS = 5  # With fewer teams or places, none has others like it to learn from.

SIGNALS = (
    Signal(
        "service",
        "care",
        f"-{WEIGHT:e} * service_logit",
        """CASE WHEN service_logit > 0 THEN 'Similar teams often work with those who saw the patient'
            ELSE 'Similar teams seldom work with those who saw the patient' END""",
        mitigates=True,
        echoes="care",
    ),
)


def learn(engine: Engine, source: str) -> None:
    """`norm_service`: for a team and a place, the log of its looks there against those that chance would give."""
    # Each cell's busiest user is left out, or an offender would clear himself.
    counts = engine.frame(f"""
        SELECT team, role, patient_group, CAST(sum(n) - max(n) AS DOUBLE) AS n FROM (
            SELECT team, role, patient_group, count(*) AS n FROM {source} WHERE patient_group > 0
            GROUP BY team, role, patient_group, m) members
        GROUP BY team, role, patient_group HAVING count(*) > 1""")
    places = counts.group_by("patient_group").agg(of_place=pl.col("n").sum())
    cells = (
        counts.group_by("team", "role")
        .agg(of_team=pl.col("n").sum())
        .join(places.sort("of_place", "patient_group").tail(MOST_PLACES), how="cross")
        .join(counts, on=["team", "role", "patient_group"], how="left")
        .with_columns(pl.col("n").fill_null(0), chance=pl.col("of_team") * pl.col("of_place") / counts["n"].sum())
        .sort("team", "patient_group")
    )
    logits = pl.zeros(cells.height, eager=True)
    if min(cells["team"].n_unique(), places.height) >= FEWEST_GROUPS:
        from pryless.models.collaborative import Columns, Options, train

        groups = cells.select(pl.col("team", "role", "patient_group").cast(pl.String))
        trials = cells["n"] + cells["chance"]
        model = train(
            groups,
            (cells["n"] / trials).to_numpy(),
            Columns(user="team", patient="patient_group", user_groups=("role",)),
            Options(plain=True, n_factors=8, n_epochs=20, shrinkage=1.0),
            weight=trials.clip(None, MOST_TRIALS).to_numpy(),
        )
        logits = pl.Series(model.logits(groups), dtype=pl.Float64).clip(-MOST_LOGIT, MOST_LOGIT).round(4)
    engine.put("norm_service", cells.select("team", "patient_group", service_logit=logits))


def facts(source: str) -> str:
    return f"""SELECT l.*, coalesce(s.service_logit, 0e0) AS service_logit FROM {source} l
        LEFT JOIN norm_service s ON s.team = l.team AND s.patient_group = l.patient_group"""
