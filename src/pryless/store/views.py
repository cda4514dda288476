"""The views that queries rely on, whatever has been imported so far."""

from collections.abc import Mapping

_TIME = "{0}_ms BIGINT, {0}_offset_s INT, {0}_has_offset BOOLEAN"
_PERSON = (
    "from_day INT, to_day INT, name STRING, surname STRING, address STRING, postcode STRING, "
    "surname_key STRING, address_key STRING, street_key STRING, postcode_key STRING"
)
_LOOK = "user STRING, patient STRING, day INT, risk DOUBLE, standing STRING, reasons STRING"

EMPTY_TABLES = {
    "accesses": f"access BIGINT, {_TIME.format('time')}, day INT, hour INT, user STRING, patient STRING, "
    "device STRING, routine STRING, duration DOUBLE, admitted_day INT, discharged_day INT, action STRING, "
    "outcome STRING, emergency BOOLEAN, event STRING, actor STRING, refused BOOLEAN",
    "staff": f"user STRING, {_PERSON}, role STRING, department STRING, role_key STRING, department_key STRING, "
    "started_day INT, left_day INT, patient STRING",
    "patients": f"patient STRING, {_PERSON}, vip BOOLEAN, died_day INT",
    "encounters": f"patient STRING, {_TIME.format('start')}, start_day INT, {_TIME.format('end')}, end_day INT, "
    "department STRING, department_key STRING, kind STRING, clinician STRING",
    "user_aliases": "alias STRING, id STRING",
    "patient_aliases": "alias STRING, id STRING",
    "set_aside": "file STRING, row BIGINT, reason STRING, content STRING, imported_day INT",
    "plain_looks": _LOOK,
    "notable_looks": _LOOK,
    "ranked_looks": f"{_LOOK}, episode STRING",
}

STAFF_ACCESSES = "SELECT * FROM accesses WHERE actor = 'staff' AND NOT refused"
RISKS = """
    SELECT user, patient, day, risk, standing, episode, reasons FROM ranked_looks
    UNION ALL
    SELECT user, patient, day, risk, standing, CAST(NULL AS STRING) AS episode, reasons
    FROM (
        SELECT user, patient, day, risk, standing, reasons FROM plain_looks
        UNION ALL
        SELECT user, patient, day, risk, standing, reasons FROM notable_looks
    ) l
    WHERE NOT EXISTS (SELECT 1 FROM ranked_looks r WHERE r.user = l.user AND r.patient = l.patient AND r.day = l.day)
"""
ALIASED = {
    "accesses": {"user": "user_aliases", "patient": "patient_aliases"},
    "encounters": {"clinician": "user_aliases", "patient": "patient_aliases"},
    "staff": {"user": "user_aliases", "patient": "patient_aliases"},
}
"""The columns in which a login name or a second identifier is shown as the person's own ID."""


def columns_of(table: str) -> dict[str, str]:
    """Each column's name and SQL type."""
    return dict(column.split() for column in EMPTY_TABLES[table].split(", "))


def empty_sql(table: str) -> str:
    columns = (f"CAST(NULL AS {kind}) AS {name}" for name, kind in columns_of(table).items())
    return f"SELECT {', '.join(columns)} WHERE 1 = 0"


def resolved_sql(table: str, stored: str, aliases: Mapping[str, str]) -> str:
    columns = [f"COALESCE({n}_alias.id, s.{n}) AS {n}" if n in aliases else f"s.{n}" for n in columns_of(table)]
    joins = [f"LEFT JOIN {known} {n}_alias ON {n}_alias.alias = LOWER(s.{n})" for n, known in aliases.items()]
    source = f"{stored} s {' '.join(joins)}"
    if table == "staff" and "user" in aliases:
        # Someone listed under several names keeps the rows of one: their staff ID, or else their first login.
        source += f"""
            JOIN (SELECT MIN_BY(s.user, CASE WHEN a.id IS NULL THEN '' ELSE s.user END) AS listed FROM {stored} s
                LEFT JOIN user_aliases a ON a.alias = LOWER(s.user) GROUP BY COALESCE(a.id, s.user)
            ) kept ON kept.listed = s.user"""
    return f"SELECT {', '.join(columns)} FROM {source}"
