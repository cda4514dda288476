"""Which days the context feeds can speak for. A missing feed is never evidence."""

import polars as pl

from pryless.signals.signal import PERIOD_DAYS, Site
from pryless.store import Engine
from pryless.store.times import date_of

FEW = 0.5  # Below this share of matching IDs, a feed is reported.
FEWEST = 5_000  # A short log shows only a few of the patients whom staff could open.
FEWEST_LISTED = 500  # A handful of rows can't show how common a surname or a street is.
FEWEST_PERIODS = 5  # A short log is cut into shorter periods, so that one spree is never most of a user's past.
THIN = 0.4  # A week with less than this share of the usual encounters a look is taken as missing.


def learn(engine: Engine) -> Site:
    """The size of the site, the spans of days that the encounters cover, and notes on the feeds."""
    counts = engine.frame("""
        SELECT * FROM (
            SELECT count(*) AS patients, count(q.patient) AS patients_found, count(e.patient) AS ever_found,
                count(m.p) AS met, count(CASE WHEN m.p IS NOT NULL THEN e.patient END) AS met_found
            FROM patient_keys k LEFT JOIN (SELECT DISTINCT patient FROM patients) q ON q.patient = k.patient
            LEFT JOIN (SELECT DISTINCT patient FROM encounters) e ON e.patient = k.patient
            LEFT JOIN (SELECT DISTINCT p FROM looks WHERE day IN (SELECT start_day FROM encounters)) m ON m.p = k.p) p
        CROSS JOIN (SELECT count(*) AS users, count(s.user) AS staff_found FROM user_keys k
            LEFT JOIN (SELECT DISTINCT user FROM staff) s ON s.user = k.user) u
        CROSS JOIN (SELECT count(DISTINCT patient) AS listed FROM patients) l
    """).row(0, named=True)
    days = engine.frame("""
        SELECT l.day, l.looks, coalesce(e.starts, 0) AS starts
        FROM (SELECT day, count(*) AS looks FROM looks GROUP BY day) l
        LEFT JOIN (SELECT start_day, count(*) AS starts FROM encounters
            WHERE patient IN (SELECT patient FROM patient_keys) GROUP BY start_day) e ON e.start_day = l.day
        ORDER BY l.day
    """)
    notes = [
        f"Only {counts[found]:,} of the log's {counts[total]:,} {ids} are in the {feed} feed. "
        "Check that both use the same IDs. The rest are judged from the log alone."
        for feed, found, total, ids in (
            ("staff", "staff_found", "users", "users"),
            ("patients", "patients_found", "patients", "patients"),
            ("encounters", "met_found", "met", "patients of the same dates")
            if counts["met"]
            else ("encounters", "ever_found", "patients", "patients"),
        )
        if engine.has(feed) and counts[found] < FEW * counts[total]
    ]
    spans = _covered_spans(days) if counts["met_found"] > FEW * FEW * counts["met"] else []
    if spans or (engine.has("encounters") and not counts["met"]):
        notes += _gaps(days["day"], spans)
    known = max(counts["patients"], counts["listed"] if counts["patients_found"] else 0)
    return {
        "patients": max(known, FEWEST),
        "listed": max(known, FEWEST_LISTED),
        "period_days": min((days["day"][-1] - days["day"][0]) // FEWEST_PERIODS + 1, PERIOD_DAYS),
        "days": days.height,
        "first_day": days["day"][0],
        "covered": spans,
        "encounters_a_day": days["starts"].filter(days["starts"] > 0).mean() or 0,
        "notes": notes,
    }


def _covered_spans(days: pl.DataFrame) -> list[list[int]]:
    weeks = days.group_by(week=pl.col("day") // 7, maintain_order=True).agg(
        pl.col("looks", "starts").sum(),
        first=pl.col("day").min(),
        last=pl.col("day").max(),
        last_start=pl.col("day").filter(pl.col("starts") > 0).max(),
    )
    rate = pl.col("starts") / pl.col("looks")
    expected = pl.col("looks") * rate.filter(rate > 0).median()
    # Where only a few encounters are due in a week, their absence says nothing.
    covered = (pl.col("starts") >= THIN * expected) | (expected < 10)
    runs = (
        weeks.with_columns(covered=covered.fill_null(False))
        .group_by(pl.col("covered").rle_id().alias("run"), maintain_order=True)
        .agg(pl.col("covered").first(), pl.col("first").min(), last=pl.col("last_start").max())
        .filter("covered", pl.col("last").is_not_null())
    )
    return [list(span) for span in runs.select("first", "last").rows()]


def _gaps(days: pl.Series, spans: list[list[int]]) -> list[str]:
    edges = [days[0] - 1, *(day for span in spans for day in span), days[-1] + 1]
    return [
        f"The encounters feed has little or nothing from {date_of(after + 1)} to {date_of(before - 1)}. "
        'Looks on those days are judged from the log alone, as "can\'t tell".'
        for after, before in zip(edges[::2], edges[1::2], strict=True)
        if before - after > 7
    ]


def extend(engine: Engine, site: Site, last_day: int) -> None:
    """Carry the last covered span on, over the days for which encounters have come since the norms were learnt."""
    if not site["covered"]:
        return
    span = site["covered"][-1]
    starts, last = engine.frame(
        f"SELECT count(*), max(start_day) FROM encounters WHERE start_day > {span[1]} AND start_day <= {last_day}"
    ).row(0)
    if starts and starts >= THIN * site["encounters_a_day"] * (last - span[1]):
        span[1] = last


def calendar(engine: Engine, site: Site, last_day: int) -> None:
    """For each day: whether encounters cover it, and how many days are in sight before and after it."""
    days = engine.frame("SELECT DISTINCT day FROM looks").with_columns(
        covered=pl.lit(0), behind=pl.col("day") - site["first_day"], ahead=last_day - pl.col("day")
    )
    for first, last in site["covered"]:
        inside = pl.col("day").is_between(first, last)
        days = days.with_columns(
            covered=pl.when(inside).then(1).otherwise("covered"),
            behind=pl.when(inside).then(pl.col("day") - first).otherwise("behind"),
            ahead=pl.when(inside).then(last - pl.col("day")).otherwise("ahead"),
        )
    engine.put("calendar", days.cast(pl.Int32))
