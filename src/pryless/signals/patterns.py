"""Behaviour across looks: returns to one patient, and many strangers in a few days."""

from pryless.signals.conduct import BORROWED_DESK, ID_RUN, VOLUME
from pryless.signals.relation import TIES
from pryless.signals.signal import DOUBTFUL, Signal, Site, around, block, given, numbers, say, surprise
from pryless.signals.slips import SLIPPED
from pryless.signals.strangers import ONE_SITTING
from pryless.store import Engine

RETURN_DAYS = 90
SPELL_DAYS = 10  # on either side of a look
# Prior: the chance that a snooper's next look at the same patient comes after at most so many days.
RETURNS = {1: 0.1, 3: 0.1, 7: 0.1, 21: 0.15, RETURN_DAYS: 0.15}

COMMON = 0.06  # Prior: if more than this share of a role has a burst of some size in a year, it is part of the job.

_BURST = given(0.05, "greatest(day_surprise, spell_surprise)", 20)
_ARRIVALS = given(0.05, "list_surprise", 4)
_AS_IN_AUDIT = " + ".join((_BURST, _ARRIVALS, VOLUME, ONE_SITTING.signal.share))

_UNACCOUNTED = say(
    " or more records that care does not account for, where up to ", "CAST(ceil({}) AS INT)", " is usual"
)
_IN_A_DAY = say("That day the user opened ", "day_count", "", _UNACCOUNTED.format("usual_day"))
_IN_A_SPELL = say("Within three weeks the user opened ", "spell_count", "", _UNACCOUNTED.format("usual_spell"))
_SUCH = "CASE relation " + " ".join(f"WHEN '{tie.name}' THEN {say(tie.plural)}" for tie in TIES) + " END"

SIGNALS = (
    Signal(
        "returns",
        "behaviour",
        given(1, "return_evidence", 15),
        say("The user opened this record on ", "return_days", " days that care does not account for"),
        about="one patient",
    ),
    Signal(
        "spree",
        "behaviour",
        given(0.3, "spree_surprise", 15),
        say("Within three weeks the user opened the records of ", "spree_count", " ", _SUCH),
        about="many patients",
    ),
    Signal(
        "burst",
        "behaviour",
        _BURST,
        f"CASE WHEN day_surprise >= spell_surprise THEN {_IN_A_DAY} ELSE {_IN_A_SPELL} END",
        about="many patients",
    ),
    Signal(
        "arrivals",
        "behaviour",
        _ARRIVALS,
        say(
            "In three weeks the user opened ",
            "list_count",
            " records of recent patients of ",
            "coalesce(list_place, 'one group of staff')",
            ", with little sign of care",
        ),
        about="many patients",
    ),
    Signal(
        "audit",
        "behaviour",
        # An audit is done at the usual desk and hours, and not in order of ID. Among so many proper looks, a tie
        # is that much likelier to be chance.
        f"""CASE WHEN burst_is_work > 1e-2 AND own_record_pull = 0
            AND NOT (odd_hours OR {ID_RUN} OR {BORROWED_DESK}) THEN -burst_is_work
            * ({_AS_IN_AUDIT} + CASE WHEN ties > 0 THEN ln(greatest(day_count, 1)) ELSE 0e0 END)
            ELSE 0e0 END""",
        """CASE WHEN own_audit >= burst_is_work THEN 'Many of these were patients of the department, as in an audit'
            ELSE 'The user is not alone among their peers in having bursts' END""",
        mitigates=True,
    ),
)


def _size(count: str) -> str:
    return f"CAST(least(floor(log2(greatest({count}, 1) + 1e-6)), 15) AS INT)"


def count(engine: Engine, source: str) -> None:
    """`counted`: the doubtful looks of the source, each with the counts around it.

    A chain of looks round one unrecorded visit is one piece of evidence, so a patient counts once in a spell.
    """
    gap = "CASE " + " ".join(f"WHEN gap <= {days} THEN {days}" for days in RETURNS) + " ELSE 0 END"
    engine.step(
        "chained",
        f"""SELECT *, {gap} AS gap_band, CASE WHEN gap <= {2 * SPELL_DAYS} THEN 0 ELSE counts END AS fresh
        FROM (SELECT user, patient, day, m, unit, role, relation, tie_part, patient_group AS arrival,
                CASE WHEN {SLIPPED} THEN 0 ELSE 1 END AS counts, own_lag,
                day - lag(day) OVER (PARTITION BY user, patient ORDER BY day) AS gap
            FROM {source} WHERE care_share > {DOUBTFUL}e0 AND work_rate = 0) doubtful""",
    )
    spell = around("user", SPELL_DAYS)
    engine.step(
        "counted",
        f"""SELECT l.*, d.day_count, d.spell_count, d.spell_peak, d.own_part,
            CAST(sum(fresh) {around("user, relation", SPELL_DAYS)} AS INT)
                AS spree_count,
            CAST(sum(fresh) {around("user, arrival", SPELL_DAYS)} AS INT)
                AS list_count
        FROM chained l JOIN (
            SELECT *, CAST(sum(day_count) {spell} AS INT) AS spell_count, max(day_count) {spell} AS spell_peak
            FROM (SELECT user, day, CAST(sum(fresh) AS INT) AS day_count,
                count(own_lag) / (count(*) + 3e0) AS own_part FROM chained GROUP BY user, day) days
        ) d USING (user, day)""",
    )


def learn(engine: Engine, site: Site) -> None:
    """What is usual among the doubtful looks, most of which are proper."""
    prior = "CASE gap_band " + " ".join(f"WHEN {days} THEN {chance:e}" for days, chance in RETURNS.items()) + " END"
    # Pairs are counted, not looks, so that one obsession doesn't make returning seem usual.
    engine.step(
        "norm_returns",
        f"""SELECT role, gap_band, greatest(ln({prior} / ((n + 200 * site_rate) / (pairs + 200))), 0e0) AS evidence
        FROM (SELECT r.role, b.gap_band, coalesce(c.n, 0) AS n, coalesce(t.pairs, 0) AS pairs,
                (sum(coalesce(c.n, 0)) OVER (PARTITION BY b.gap_band) + 2e0)
                / (sum(coalesce(t.pairs, 0)) OVER (PARTITION BY b.gap_band) + 100) AS site_rate
            FROM (SELECT DISTINCT role FROM norm_totals) r CROSS JOIN {numbers("gap_band", RETURNS)} b
            LEFT JOIN (SELECT role, gap_band, count(*) AS n FROM (SELECT DISTINCT role, gap_band, user, patient
                FROM counted) d GROUP BY role, gap_band) c ON c.role = r.role AND c.gap_band = b.gap_band
            LEFT JOIN (SELECT role, count(*) AS pairs FROM counted WHERE gap_band = 0 GROUP BY role) t
                ON t.role = r.role) rates""",
    )
    _learn_paces(engine, site["period_days"])
    # A count that is someone's everyday pace is no burst, and excuses nobody else's.
    largest = {
        span: _size(f"max({span}_count) FILTER (WHERE {span}_count > 2 * usual_{span})") for span in ("day", "spell")
    }
    sizes = " UNION ALL ".join(
        f"""SELECT role, {span == "day"} AS by_day, {size} AS size FROM counted JOIN norm_paces USING (m)
        GROUP BY role, user"""
        for span, size in largest.items()
    )
    engine.step(
        "norm_bursts",
        f"""SELECT b.role, b.by_day, b.size,
            (sum(b.users) OVER (PARTITION BY b.role, b.by_day ORDER BY b.size DESC) - 1)
            / (r.users + 20e0) / {max(site["days"] / 365, 1):e} AS part
        FROM (SELECT s.role, s.by_day, g.size, count(*) FILTER (WHERE s.size = g.size) AS users FROM ({sizes}) s
            JOIN {numbers("size", range(16))} g ON g.size <= s.size
            GROUP BY s.role, s.by_day, g.size) b
        JOIN (SELECT role, count(*) AS users FROM norm_totals WHERE covered = 0 AND own_n > 0 GROUP BY role) r
            ON r.role = b.role""",
    )


def _learn_paces(engine: Engine, period_days: int) -> None:
    """A user's usual is that of their own periods or, if higher, what their looks would give at their peers' rate.

    The period of a spree must never set it, so of two periods the quieter counts, and a lone one not at all.
    """
    period = block("day", period_days)
    usual = "CASE WHEN count(*) > 2 THEN median({0}) ELSE min({0}) END".format
    others = "(sum(rate) OVER (PARTITION BY {0}) - rate) / nullif(count(*) OVER (PARTITION BY {0}) - 1, 0)".format
    engine.step(
        "norm_paces",
        f"""SELECT m, greatest(has_past * total, looks * peer_rate) * {2 * SPELL_DAYS + 1} / {period_days} + 3e-1
                AS usual_spell, greatest(has_past * peak, looks * peer_rate / days) + 1e-1 AS usual_day
        FROM (SELECT p.*, coalesce({others("t.team")}, CASE WHEN has_past = 0 THEN {others("t.role")} END,
                CASE WHEN has_past = 0 THEN rate END) AS peer_rate
            FROM (SELECT *, total / looks AS rate FROM (
                SELECT w.m, least(count(*) - 1, 1) AS has_past, avg(w.days) AS days, median(w.looks) AS looks,
                    {usual("coalesce(d.total, 0e0)")} AS total, {usual("coalesce(d.peak, 0e0)")} AS peak
                FROM (SELECT m, {period} AS period, sum(looks) * 1e0 AS looks, count(*) AS days FROM member_days
                    GROUP BY 1, 2) w
                LEFT JOIN (SELECT m, {period} AS period, sum(fresh) * 1e0 AS total, max(day_count) * 1e0 AS peak
                    FROM counted GROUP BY 1, 2) d ON d.m = w.m AND d.period = w.period GROUP BY w.m) own
            ) p JOIN member_teams t ON t.m = p.m) paced""",
    )


def facts(source: str) -> str:
    """The source's rows with the evidence of the patterns that they are part of."""
    usual_day, usual_spell = "coalesce(n.usual_day, 3e0)", "coalesce(n.usual_spell, 10e0)"
    # One bad day mustn't taint the weeks around it, nor a spell the odd stray look within it.
    spell = surprise("(spell_count - spell_peak + 0e0)", usual_spell)
    spree = surprise("(spree_count - 1e0)", f"(tie_part * greatest(spell_count, {usual_spell}) + 1e-2)")
    by_day = "2 * day_count >= spell_count"
    pair = around("user, patient", RETURN_DAYS)
    # Some strangers are the department's patients by chance, and all are where it has most of the visits.
    own_audit = "least(5 * (own_part - greatest(2 * v.part, 2e-1)), 1e0)"
    evidence = {
        "return_evidence": f"sum(coalesce(r.evidence, 0)) {pair}",
        "day_surprise": surprise("(day_count - 1e0)", usual_day),
        "spell_surprise": f"({spell}) * least(day_count * 2e0 / greatest(spell_peak, 4), 1e0)",
        "spree_surprise": f"CASE WHEN relation <> 'none' THEN {spree} END",
        "list_surprise": f"""CASE WHEN arrival > 0 AND list_count >= 5
            THEN {surprise("list_count * 1e0", usual_spell)} END""",
        "burst_is_work": f"""CASE WHEN spell_count >= 8 THEN greatest({own_audit},
            1 - 1 / (1 + power(coalesce(b.part, 0) / {COMMON:e}, 3))) END""",
        "own_audit": own_audit,
    }
    counts = ("day_count", "spell_count", "spree_count", "list_count")
    return f"""SELECT l.*, {", ".join(f"coalesce(e.{name}, 0e0) AS {name}" for name in evidence)},
            {", ".join(f"e.{name}" for name in (*counts, "list_place", "return_days", "usual_day", "usual_spell"))}
        FROM {source} l LEFT JOIN (
            SELECT user, patient, day, {", ".join(counts)}, {usual_day} AS usual_day, {usual_spell} AS usual_spell,
                a.place_name AS list_place, count(*) {pair} AS return_days,
                {", ".join(f"{sql} AS {name}" for name, sql in evidence.items())}
            FROM counted c LEFT JOIN norm_paces n ON n.m = c.m
            LEFT JOIN norm_bursts b ON b.role = c.role AND b.by_day = ({by_day})
                AND b.size = {_size(f"7e-1 * CASE WHEN {by_day} THEN day_count ELSE spell_count END")}
            LEFT JOIN norm_returns r ON r.role = c.role AND r.gap_band = c.gap_band
            LEFT JOIN norm_places a ON a.place = c.arrival
            LEFT JOIN (SELECT place, patients / max(patients) OVER () AS part FROM norm_offers
                WHERE of_visits = 1 AND lag = -1) v ON v.place = c.unit
        ) e ON e.user = l.user AND e.patient = l.patient AND e.day = l.day"""
