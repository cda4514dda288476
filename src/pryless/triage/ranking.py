"""The last word on the riskier looks: verdicts, exceptions, the watch list and local policy, and then episodes."""

import polars as pl

from pryless.signals import OF_MANY, OF_ONE
from pryless.store import Engine, Store
from pryless.triage import learning, tables
from pryless.triage.grouping import with_episodes
from pryless.triage.guidance import LOOK, Guidance
from pryless.triage.judged import NOTABLE_COLUMNS, judged_looks
from pryless.triage.tables import STATE

FLOOR = -7.0  # No guidance is expected to lift a logit below this to the low bar.
MOST_RANKED = 250_000  # the riskiest looks, so that re-ranking doesn't grow with the log
WATCHED = 4.6  # Prior: a look by or at someone on the watch list is 100 times likelier to be improper.
CLEARED = -14.0  # the log of what an exception or a policy leaves of a risk
SURE = 12.0  # Logits above this are bent to stay under twice it, where risks can still be told apart.
ADJUSTMENTS = ("verdicts", "watch_list", "policy", "exception", "ceiling")


def rerank(store: Store, guidance: Guidance | None = None) -> None:
    """Rewrite `ranked_looks`. It always starts from the prior, so a withdrawn verdict leaves no trace."""
    guidance = guidance or Guidance()
    with store.lock("analysis"):
        if not (state := tables.state(store)):
            return
        with store.change() as change:
            change.clear("ranked_looks")
            change.note(STATE, state | {"ranked_through": state["through"]})
            if not store.files("notable_looks"):
                return
            with store.engine() as engine:
                looks = _candidates(engine, guidance)
                judged = judged_looks(engine, guidance) if guidance.verdicts.height else None
            change.add("ranked_looks", with_episodes(_adjusted(looks, judged, store.settings.own_record == "allow")))


def _candidates(engine: Engine, guidance: Guidance) -> pl.DataFrame:
    engine.put("watched", guidance.watched)
    engine.put("ruled", guidance.verdicts)
    engine.step(
        "candidates",
        f"""SELECT {NOTABLE_COLUMNS}, {" + ".join(OF_ONE)} AS about_one, greatest({", ".join(OF_MANY)}) AS about_many,
            coalesce(u.reason, p.reason) AS watch_reason, u.id IS NOT NULL AS user_watched,
            p.id IS NOT NULL AS patient_watched, v.improper
        FROM notable_looks l LEFT JOIN ruled v USING (user, patient, day)
        LEFT JOIN (SELECT id, min(reason) AS reason FROM watched WHERE kind = 'user' GROUP BY id) u ON u.id = l.user
        LEFT JOIN (SELECT id, min(reason) AS reason FROM watched WHERE kind = 'patient' GROUP BY id) p
            ON p.id = l.patient
        WHERE l.logit > {FLOOR} OR u.id IS NOT NULL OR p.id IS NOT NULL OR v.improper IS NOT NULL
        ORDER BY l.logit DESC, l.user, l.patient, l.day LIMIT {MOST_RANKED}""",
    )
    looks = engine.frame("""
        SELECT c.*, s.department FROM candidates c
        LEFT JOIN staff s ON s.user = c.user AND c.day BETWEEN s.from_day AND s.to_day
        ORDER BY c.user, c.patient, c.day""")
    return looks.with_columns(guidance.exception_reasons(looks)).drop("department")


def _softplus(x: pl.Expr) -> pl.Expr:
    return x.clip(0) + (-x.abs()).exp().log1p()


def _scaled(logit: pl.Expr, log_factor: pl.Expr) -> pl.Expr:
    """The change of a logit that multiplies its risk by a factor, however sure the model had been."""
    return log_factor - _softplus(logit + (-log_factor.exp()).log1p())


def _adjusted(looks: pl.DataFrame, judged: pl.DataFrame | None, own_allowed: bool) -> pl.DataFrame:
    odds, verdicts = {}, pl.lit(0.0)
    if judged is not None:
        odds = learning.allowed(judged)
        # Verdicts that a policy accounts for say nothing of the other signals.
        unaccounted = 1 / (1 + pl.col("relation").replace_strict(odds, default=-99.0).clip(None, 99).exp())
        verdicts = pl.lit(learning.added(judged.with_columns(pl.col("weight") * unaccounted), looks))
    own = pl.col("own_record") > 0
    by_policy = -_softplus(pl.col("relation").replace_strict(odds, default=-99.0, return_dtype=pl.Float64))
    by_policy = pl.when(own & own_allowed).then(CLEARED).when(by_policy < -0.01).then(by_policy.clip(CLEARED))
    logit = pl.col("logit") + pl.col("verdicts") + pl.col("watch_list")
    excepted = pl.when(pl.col("exception_reason").is_not_null()).then(CLEARED)
    beyond = (logit + pl.col("policy") + pl.col("exception") - SURE).clip(0)
    looks = (
        looks.with_columns(verdicts=verdicts, watch_list=WATCHED * (pl.col("user_watched") | pl.col("patient_watched")))
        .with_columns(policy=_scaled(logit, by_policy).fill_null(0.0))
        .with_columns(exception=_scaled(logit + pl.col("policy"), excepted).fill_null(0.0))
        .with_columns(ceiling=-(beyond**2) / (beyond + SURE))
    )
    watched = pl.when("user_watched").then(pl.lit("user")).otherwise(pl.lit("patient"))
    sentences = {
        "verdicts": pl.format(
            "Earlier verdicts on similar looks were mostly {}",
            pl.when(pl.col("verdicts") > 0).then(pl.lit("improper")).otherwise(pl.lit("proper")),
        ),
        "watch_list": pl.format("The {} is on the watch list: {}", watched, pl.col("watch_reason").fill_null("")),
        "policy": pl.when(own & own_allowed)
        .then(pl.lit("Staff here may open their own record"))
        .otherwise(pl.lit("Officers here have found looks with this tie proper")),
        "exception": pl.format("An exception covers it: {}", pl.col("exception_reason")),
    }
    told = [pl.when(pl.col(name).abs() >= 0.4).then(sentence) for name, sentence in sentences.items()]
    sentences["ceiling"] = pl.lit("The signals overlap, so past a point more of them add little")
    return looks.select(
        *LOOK,
        "about_one",
        "about_many",
        "improper",
        *ADJUSTMENTS,
        *(pl.when(pl.col(name) != 0).then(words).alias(f"{name}_sentence") for name, words in sentences.items()),
        prior_risk=1 / (1 + (-pl.col("logit")).exp()),
        risk=1 / (1 + (-pl.col("logit") - pl.sum_horizontal(ADJUSTMENTS)).exp()),
        standing=pl.when(pl.col("policy") + pl.col("exception") < -3).then(pl.lit("explained")).otherwise("standing"),
        reasons=pl.concat_str("reasons", *told, separator=". ", ignore_nulls=True),
    )
