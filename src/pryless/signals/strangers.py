"""What tells prying at strangers from the work that feeds miss.

Such work is scattered through the day, done at the usual desk, and mostly for people whom the hospital knows.
"""

from pryless.signals.marks import Mark
from pryless.signals.signal import DOUBTFUL, around, say
from pryless.signals.slips import SLIPPED
from pryless.store import Engine

SEVERAL = 3
AWAY_DAYS = 10  # on either side of a look

_STRANGER = f"peer_care > {DOUBTFUL}e0 AND NOT seen_lately"

ONE_SITTING = Mark(
    "one_sitting",
    "behaviour",
    0.1,
    f"{_STRANGER} AND timed AND hour_strangers >= {SEVERAL}",
    say("In one hour the user opened ", "hour_strangers", " records of people with no sign of care that week"),
    echoes="burst",
    about="many patients",
)
MARKS = (
    ONE_SITTING,
    Mark(
        "away_from_desk",
        "behaviour",
        0.05,
        f"new_device AND away_looks >= {SEVERAL}",
        say("Within three weeks, ", "away_looks", " looks with little sign of care came from unfamiliar devices"),
        about="many patients",
    ),
    Mark(
        "untouched",
        "behaviour",
        0.2,
        f"{_STRANGER} AND sole_reader",
        "'This record has no other reader in the log'",
        strongest=5,  # Where nearly every record has many readers, a snooper seldom meets such a one either.
    ),
)
SIGNALS = tuple(mark.signal for mark in MARKS)


def learn(engine: Engine) -> None:
    """`norm_readers`: for each patient, the one user who opened their record, or 0 if several did."""
    engine.step(
        "norm_readers",
        """SELECT k.patient, r.u FROM (SELECT p, CASE WHEN min(u) = max(u) THEN min(u) ELSE 0 END AS u
            FROM looks GROUP BY p) r JOIN patient_keys k ON k.p = r.p""",
    )


def with_readers(source: str) -> str:
    """Looks made since the norms were learnt are near enough in time to show as anchors."""
    return f"""SELECT l.*, coalesce(r.u = l.u, TRUE) AND l.other_lag IS NULL AS sole_reader
        FROM {source} l LEFT JOIN norm_readers r ON r.patient = l.patient"""


def facts(source: str) -> str:
    return f"""SELECT *,
            count(CASE WHEN {_STRANGER} AND NOT {SLIPPED} THEN 1 END) OVER (PARTITION BY user, day, hour)
                AS hour_strangers,
            count(CASE WHEN new_device AND peer_care > 0 THEN 1 END) {around("user", AWAY_DAYS)} AS away_looks
        FROM {source}"""
