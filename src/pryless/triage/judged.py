"""The looks that have a verdict, with their signals."""

import polars as pl

from pryless.store import Engine, Store
from pryless.triage import tables
from pryless.triage.guidance import LOOK, Guidance
from pryless.triage.learning import WEIGHED
from pryless.triage.tables import SAME_LOOK

_SHARED = "l.user, l.patient, l.day, l.team, l.role, l.patient_group, l.standing, l.reasons"
NOTABLE_COLUMNS = f"{_SHARED}, l.relation, l.logit, {', '.join(f'l.{name}' for name in WEIGHED)}"
_PLAIN_COLUMNS = f"""{_SHARED}, 'none' AS relation, l.base_rate + l.care AS logit,
    {", ".join("l.care" if name == "care" else f"0e0 AS {name}" for name in WEIGHED)}"""


def judged_looks(engine: Engine, guidance: Guidance) -> pl.DataFrame:
    """One judgement weighs the same whether it covers one look or two hundred."""
    engine.put("verdicts", guidance.verdicts)
    first, last = engine.frame("SELECT coalesce(min(day), 1), coalesce(max(day), 0) FROM verdicts").row(0)
    return (
        engine.frame(
            " UNION ALL ".join(
                f"""SELECT {columns}, v.improper, v.judgement FROM {table} l
                JOIN verdicts v ON {SAME_LOOK.format("v", "l")} WHERE l.day BETWEEN {first} AND {last}"""
                for table, columns in (("notable_looks", NOTABLE_COLUMNS), ("plain_looks", _PLAIN_COLUMNS))
                if engine.has(table)
            )
        )
        .sort(LOOK)
        .with_columns(weight=1 / pl.len().over("judgement"))
    )


def verdict_table(store: Store, guidance: Guidance) -> pl.DataFrame:
    """The judged looks as a labelled table for evaluation: their groups, each signal's share, and `improper`."""
    groups = ("user", "patient", "role", "department", "patient_group", "relation")
    if not tables.state(store):
        columns = dict.fromkeys(groups, pl.String) | {"day": pl.Int32} | dict.fromkeys(WEIGHED, pl.Float64)
        return pl.DataFrame(schema=columns | {"improper": pl.Boolean})
    with store.engine() as engine:
        engine.put("judged", judged_looks(engine, guidance))
        return engine.frame(f"""
            SELECT l.user, l.patient, coalesce(s.role, concat('group ', l.role)) AS role,
                coalesce(s.department, concat('group ', l.team)) AS department,
                CASE WHEN l.patient_group = 0 THEN 'No care that week'
                    ELSE coalesce(p.place_name, concat('group ', l.patient_group)) END AS patient_group,
                l.relation, l.day, {", ".join(f"l.{name}" for name in WEIGHED)}, l.improper
            FROM judged l LEFT JOIN staff s ON s.user = l.user AND l.day BETWEEN s.from_day AND s.to_day
            LEFT JOIN norm_places p ON p.place = l.patient_group ORDER BY l.day, l.user, l.patient""")
