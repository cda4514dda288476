"""What a workspace holds, and where its feeds have gaps."""

from typing import Any

import polars as pl

from pryless import triage
from pryless.casework import activate, alerts, measures
from pryless.store import Store
from pryless.store.times import date_of


def status(store: Store) -> dict[str, Any]:
    activate(store)
    days = store.query("SELECT DISTINCT day FROM accesses ORDER BY day")["day"]
    people = store.query(
        "SELECT (SELECT COUNT(DISTINCT user) FROM staff) AS staff, "
        "(SELECT COUNT(DISTINCT patient) FROM patients) AS patients"
    )
    analysis, precision = store.note("analysis", {}), measures.precision()
    gaps = pl.DataFrame({"first": days.shift() + 1, "last": days - 1}).filter(pl.col("first") <= pl.col("last"))
    return {
        **{table: sum(file.rows for file in store.files(table)) for table in ("accesses", "set_aside", "encounters")},
        **people.row(0, named=True),
        **{name: store.note(name, 0) for name in ("no_patient", "no_user")},
        "alerts": alerts.find("all").count(),
        "open_alerts": alerts.find("open").count(),
        "judged": precision.judged,
        "improper": precision.improper,
        "first": str(date_of(days[0])) if len(days) else None,
        "last": str(date_of(days[-1])) if len(days) else None,
        "timezone": store.settings.timezone or None,
        "analysed": bool(analysis) and not triage.is_stale(store),
        "gaps": [{"first": str(date_of(first)), "last": str(date_of(last))} for first, last in gaps.rows()],
        "notes": analysis.get("site", {}).get("notes", []),
        "bytes": sum(file.size for file in store.snapshot().files()),
    }
