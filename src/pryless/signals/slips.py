"""The wrong record, opened by mistake and left at once: proper, and at a patient whom nothing links to the user."""

from pryless.signals.signal import DOUBTFUL, Signal, say
from pryless.store import Engine

BRIEF_S = 10
MOVED_ON_S = 30  # With no duration there is only the time to the next access, which includes finding the right record.
_RATE = "exp(timely - care_share)"
SLIPPED = "(brief AND slip_rate > brief_part * exp(timely - care_share))"

SIGNALS = (
    Signal(
        "slip",
        "behaviour",
        f"CASE WHEN brief AND own_record_pull = 0 THEN -ln(1 + slip_rate / brief_part / {_RATE}) ELSE 0e0 END",
        say(
            "The record was left within ",
            f"CASE WHEN seconds IS NULL THEN {MOVED_ON_S} ELSE {BRIEF_S} END",
            " seconds, as when the wrong one is opened",
        ),
        mitigates=True,
    ),
    Signal(
        "no_slip",
        "behaviour",
        f"CASE WHEN brief THEN 0e0 ELSE -ln(1 - least(slip_rate / {_RATE}, slips_of_strays, 75e-2)) END",
        "'Many such looks here are mistakes, left at once, but this one does not seem to be'",
    ),
)


def learn(engine: Engine, source: str) -> None:
    """`norm_slips`. A snooper reads for as long as anyone, so an excess of brief looks at strangers is slips."""
    stray = f"care_share > {DOUBTFUL}e0 AND NOT seen_lately"
    engine.step(
        "norm_slips",
        f"""SELECT role, brief_part, excess / (looks + 100) AS slip_rate, excess / (strays + 5) AS slips_of_strays
        FROM (SELECT *, greatest(brief_strays - brief_part * strays - sqrt(brief_strays), 0e0) / (1 - brief_part)
                AS excess
            FROM (SELECT *, (brief_others + 50 * (sum(brief_others) OVER () + 1e0) / (sum(others) OVER () + 10))
                    / (others + 50) AS brief_part
                FROM (SELECT r.role, r.looks, count(*) FILTER (WHERE {stray}) AS strays,
                        count(*) FILTER (WHERE {stray} AND brief) AS brief_strays,
                        count(*) FILTER (WHERE care_share <= {DOUBTFUL}e0) AS others,
                        count(*) FILTER (WHERE care_share <= {DOUBTFUL}e0 AND brief) AS brief_others
                    FROM (SELECT role, max(role_n) AS looks FROM norm_totals GROUP BY role) r
                    LEFT JOIN {source} l ON l.role = r.role GROUP BY r.role, r.looks) counted) parts) excesses""",
    )


def facts(source: str) -> str:
    return f"""SELECT l.*, s.brief_part, s.slip_rate, s.slips_of_strays
        FROM {source} l JOIN norm_slips s ON s.role = l.role"""
