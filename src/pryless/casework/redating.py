"""Casework names a look by its day, and a new time zone can move an access to the day before or after."""

import uuid
from collections import defaultdict
from typing import Any

import polars as pl
from django.db.models import F

from pryless.casework import trail
from pryless.casework.database import REDATING, activate
from pryless.casework.models import Evidence, JudgedLook, Look, TrailEntry
from pryless.casework.renaming import merge_looks
from pryless.casework.status import LOOK, LookKey
from pryless.store import Store, upkeep
from pryless.store.times import iso_time

_MOVED = "days moved"


def change_zone(store: Store, zone: str) -> None:
    """Verdicts, alerts and evidence stay with their accesses.

    No transaction covers both the store and casework. So the store notes what is owed along with the new zone, and
    whoever next opens the workspace completes it.
    """
    held = {key for rows in (*_looks(), Evidence.objects) for key in rows.values_list(*LOOK)}
    sql = 'SELECT access, "user", patient, day FROM accesses SEMI JOIN wanted USING ("user", patient, day)'
    before = _matching(store, pl.DataFrame(list(held), LOOK, orient="row"), sql).rows()
    upkeep.set_timezone(store, zone, {REDATING: before and {"change": uuid.uuid4().hex, "before": before}})
    activate(store)


def complete(store: Store, change: str, before: list[list[object]]) -> None:
    sql = "SELECT w.*, a.day AS new_day, time_ms, time_offset_s FROM wanted w JOIN accesses a USING (access)"
    now = _matching(store, pl.DataFrame(before, {"access": pl.Int64, **LOOK}, orient="row"), sql)
    with trail.writing():
        if not TrailEntry.objects.filter(action=_MOVED, subject=change).exists():
            _move(now.filter((pl.col("day") != pl.col("new_day")).any().over(*LOOK)))
            trail.record("pryless", _MOVED, change, timezone=store.settings.timezone)
    with store.change() as done:
        done.note(REDATING, None)


def _looks() -> tuple[Any, Any]:
    return JudgedLook.objects.annotate(user=F("verdict__user")), Look.objects.annotate(user=F("alert__user"))


def _move(moved: pl.DataFrame) -> None:
    parts: dict[LookKey, list[dict[str, Any]]] = defaultdict(list)
    by_day = moved.sort("time_ms").with_columns(time=iso_time()).group_by(*LOOK, "new_day")
    summed = by_day.agg(accesses=pl.len(), first=pl.first("time"), last=pl.last("time"))
    for user, patient, day, new_day, accesses, first, last in summed.iter_rows():
        parts[user, patient, day].append({"day": new_day, "accesses": accesses, "first": first, "last": last})
    for look in [look for rows in _looks() for look in rows]:
        for part in parts.get((look.user, look.patient, look.day), ()):
            vars(look).update(part)
            look.save()
            look.pk = None  # a look that now spans two days is saved again, as a new row
    for new_day, accesses in moved.group_by("new_day").agg("access").iter_rows():
        Evidence.objects.filter(access__in=accesses).update(day=new_day)
    merge_looks()


def _matching(store: Store, wanted: pl.DataFrame, sql: str) -> pl.DataFrame:
    with store.engine("duckdb") as engine:
        engine.put("wanted", wanted)
        return engine.frame(sql)
