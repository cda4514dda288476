"""A crowd round one patient: within days, people from several departments whose work seldom brings them there.

Departments are counted, not people, since a chain of colleagues round one unrecorded visit is one piece of evidence.
"""

import math

from pryless.signals.care import PLAIN
from pryless.signals.signal import Signal, Site, around, given, say, whole
from pryless.signals.slips import SLIPPED
from pryless.store import Engine

CROWD_DAYS = 3  # on either side of a look
CHANCE = 2  # So many departments meet at a record by chance too often to count.

SIGNALS = (
    Signal(
        "crowd",
        "behaviour",
        given(0.2, "crowd_surprise", 15),
        say(
            f"Within {CROWD_DAYS} days, people from ",
            "crowd_count",
            " other teams also opened the record with little sign of care",
        ),
        about="one patient",
    ),
)


def count(engine: Engine, source: str) -> None:
    """`crowded`: looks with company. A stay makes any look half plausible, so those count too, in part."""
    everyone, mates = around("patient", CROWD_DAYS), around("patient, unit", CROWD_DAYS)
    engine.step(
        "crowded",
        f"""SELECT * FROM (
            SELECT user, patient, day, CAST(sum(arrives) {everyone} - sum(arrives) {mates} AS INT) AS crowd_count,
                round(weight + sum(arrives * weight) {everyone} - sum(arrives * weight) {mates}, 6) AS departments
            FROM (SELECT user, patient, day, unit, least(care_share - {PLAIN}e0, 1e0) AS weight,
                    CASE WHEN day - lag(day) OVER (PARTITION BY patient, unit ORDER BY day, care_share DESC, user)
                        <= {2 * CROWD_DAYS} THEN 0 ELSE 1 END AS arrives
                FROM {source} WHERE care_share > {PLAIN}e0 AND work_rate = 0 AND NOT {SLIPPED}) outsiders
        ) counted WHERE crowd_count > 0""",
    )


def learn(engine: Engine, site: Site) -> None:
    """In proper work each further department is rarer by about as much as the third is than the second.

    Larger crowds are not counted, since those are the ones in question, and would make themselves seem usual.
    """
    two, three = engine.frame(f"""
        SELECT count(*) FILTER (WHERE most = {CHANCE}), count(*) FILTER (WHERE most = {CHANCE + 1})
        FROM (SELECT {whole("max(departments)")} AS most FROM crowded GROUP BY patient) patients""").row(0)
    site["crowd_step"] = round(math.log((two + 10) / (three + 1)), 6)


def facts(source: str, site: Site) -> str:
    return f"""SELECT l.*, c.crowd_count,
            greatest(coalesce(c.departments, 0e0) - {CHANCE}, 0e0) * {site["crowd_step"]:e} AS crowd_surprise
        FROM {source} l LEFT JOIN crowded c ON c.user = l.user AND c.patient = l.patient AND c.day = l.day"""
