"""Casework names a look by its day, and a new time zone can move an access to the day before or after."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl
from django.db.models import F

from pryless.casework import trail
from pryless.casework.models import Evidence, JudgedLook, Look
from pryless.casework.renaming import merge_looks
from pryless.casework.status import LOOK, LookKey
from pryless.store import Store
from pryless.store.times import iso_time


@contextmanager
def following_days(store: Store) -> Iterator[None]:
    """Around a change of zone: verdicts, alerts and evidence stay with their accesses."""
    judged = JudgedLook.objects.annotate(user=F("verdict__user"))
    alerted = Look.objects.annotate(user=F("alert__user"))
    held = {key for rows in (judged, alerted, Evidence.objects) for key in rows.values_list(*LOOK)}
    sql = 'SELECT access, "user", patient, day FROM accesses SEMI JOIN wanted USING ("user", patient, day)'
    before = _matching(store, pl.DataFrame(list(held), LOOK, orient="row"), sql)
    yield
    sql = "SELECT w.*, a.day AS new_day, time_ms, time_offset_s FROM wanted w JOIN accesses a USING (access)"
    moved = _matching(store, before, sql).filter((pl.col("day") != pl.col("new_day")).any().over(*LOOK))
    parts: dict[LookKey, list[dict[str, Any]]] = defaultdict(list)
    by_day = moved.sort("time_ms").with_columns(time=iso_time()).group_by(*LOOK, "new_day")
    summed = by_day.agg(accesses=pl.len(), first=pl.first("time"), last=pl.last("time"))
    for user, patient, day, new_day, accesses, first, last in summed.iter_rows():
        parts[user, patient, day].append({"day": new_day, "accesses": accesses, "first": first, "last": last})
    with trail.writing():
        looks: list[Any] = [*judged, *alerted]
        for look in looks:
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
