"""Scoring new accesses against the saved norms, reading only the patients, users and days that they bear on."""

from pryless.signals import anchors, conduct, looks, patterns
from pryless.signals.signal import Site
from pryless.store import Engine
from pryless.triage import scoring
from pryless.triage.tables import SAME_LOOK

_REACH = anchors.REACH_DAYS


def score(engine: Engine, site: Site, first: int, last: int, last_day: int) -> None:
    """From `fresh`, whose days run from first to last, makes `plain`, `rescored`, and `stale`: what these replace."""
    # A new look can explain an earlier doubtful one, so those are weighed again. A plain look stays plain.
    engine.step(
        "targets",
        f"""SELECT user, patient, day FROM fresh f WHERE NOT EXISTS (SELECT 1 FROM plain_looks s
            WHERE {SAME_LOOK.format("s", "f")} AND s.day BETWEEN {first} AND {last})
        UNION SELECT n.user, n.patient, n.day FROM notable_looks n
        JOIN (SELECT patient, min(day) AS lo, max(day) AS hi FROM fresh GROUP BY patient) f ON f.patient = n.patient
            AND n.day BETWEEN f.lo - {_REACH} AND f.hi + {_REACH}
        WHERE n.day BETWEEN {first - _REACH} AND {last + _REACH}""",
    )
    for side, before, after in (("patient", _REACH, _REACH), ("user", conduct.IDLE_DAYS, 0)):
        (engine.step if side == "user" else engine.view)(
            f"{side}_side",
            f"""SELECT {"a.*" if side == "patient" else "a.user, a.patient, a.day, a.time_ms, a.access, a.device"}
            FROM staff_accesses a
            JOIN (SELECT {side}, min(day) AS lo, max(day) AS hi FROM targets GROUP BY {side}) t ON t.{side} = a.{side}
                AND a.day BETWEEN t.lo - {before} AND t.hi + {after}
            WHERE a.day BETWEEN {first - _REACH - before} AND {last + _REACH + after}""",
        )
    looks.gather(engine)
    scoring.find_anchors(engine, site, last_day)
    engine.step(
        "wanted",
        """SELECT a.* FROM targets t JOIN user_keys k ON k.user = t.user JOIN patient_keys q ON q.patient = t.patient
        JOIN anchored a ON a.u = k.u AND a.p = q.p AND a.day = t.day""",
    )
    scoring.weigh_looks(engine, site, learning=False)
    _score_patterns(engine, site, first - _REACH, last + _REACH)


def _score_patterns(engine: Engine, site: Site, first: int, last: int) -> None:
    """The targets change the patterns of their users' and patients' other looks, which depend on yet others."""
    reach = patterns.RETURN_DAYS
    related = "(user IN (SELECT user FROM {0}) OR patient IN (SELECT patient FROM {0}))".format
    engine.step(
        "stale",
        f"""SELECT user, patient, day FROM targets UNION SELECT user, patient, day FROM notable_looks
        WHERE day BETWEEN {first - reach} AND {last + reach} AND {related("targets")}""",
    )
    facts = ", ".join(engine.frame("SELECT * FROM noted LIMIT 0").columns)
    earlier = f"""UNION ALL SELECT {facts} FROM notable_looks n
        WHERE day BETWEEN {first - 3 * reach} AND {last + 2 * reach} AND {related("stale")}
        AND NOT EXISTS (SELECT 1 FROM targets t WHERE {SAME_LOOK.format("t", "n")})"""
    engine.step("context", f"SELECT * FROM noted {earlier if engine.has('notable_looks') else ''}")
    scoring.weigh_patterns(engine, site, "context", learning=False)
    engine.view("rescored", f"SELECT w.* FROM weighed w JOIN stale s ON {SAME_LOOK.format('s', 'w')}")
