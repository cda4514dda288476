"""The queue: keeping alerts in step with the analysis, finding them and assigning them."""

from collections import defaultdict
from typing import Any

import polars as pl
from django.db.models import QuerySet

from pryless.casework import accounts, renaming, siem, trail
from pryless.casework.database import activate
from pryless.casework.impartiality import require_impartial
from pryless.casework.matching import Counted, Episode, Matching
from pryless.casework.models import Account, Alert, Head, Look
from pryless.casework.status import LOOK, UNDECIDED, LookKey, Status
from pryless.casework.trail import Actor
from pryless.casework.verdicts import guidance
from pryless.errors import Refusal
from pryless.store import Store
from pryless.store.times import iso_time

COLUMNS: dict[str, Any] = {
    "id": pl.String,
    "status": pl.String,
    "risk": pl.Float64,
    "user": pl.String,
    "patients": pl.Int64,
    "accesses": pl.Int64,
    "first": pl.String,
    "last": pl.String,
    "reasons": pl.String,
    "assignee": pl.String,
    "reopened": pl.Int64,
    "patient_ids": pl.List(pl.String),
}
_COUNT_SQL = """
WITH wanted AS (
    SELECT unnest(from_json($wanted, '[{"user": "VARCHAR", "patient": "VARCHAR", "day": "INT"}]'), recursive := true)
)
SELECT "user", patient, day, count(*) AS accesses, min(access) AS first_access,
       min(time_ms) AS first_ms, arg_min(time_offset_s, time_ms) AS first_offset_s,
       max(time_ms) AS last_ms, arg_max(time_offset_s, time_ms) AS last_offset_s
FROM staff_accesses JOIN wanted USING ("user", patient, day)
WHERE day BETWEEN $first AND $last
GROUP BY ALL
"""


def sync(store: Store, recount: bool = True) -> None:
    """Make the alerts follow the latest analysis. Without `recount`, only new looks and new accesses are counted."""
    from pryless import triage

    activate(store)
    # Only a whole analysis brings the stored risks under new IDs, so casework follows no sooner.
    if recount and renaming.follow(store):
        triage.rerank(store, guidance())
    with store.lock("alerts"):
        scored_through = triage.scored_through(store)
        episodes, looks = triage.episodes(store), triage.episode_looks(store)
        assigned = Alert.objects.filter(status=Status.OPEN, assignee__isnull=False).values_list("user", flat=True)
        episodes = episodes.filter(pl.col("raised") | pl.col("user").is_in(list(assigned)))
        looks = looks.join(episodes, on="episode", how="semi")
        counted = _count(store, looks if recount else _not_yet_counted(store, looks, scored_through))
        with trail.writing():
            Matching(counted, scored_through).apply(_episodes(episodes, looks))
            Head.objects.update(synced_through=scored_through)
        if store.settings.siem_file:
            siem.announce(store, rows(find().filter(announced=False)))


def refresh(store: Store) -> None:
    """Re-rank after a verdict, an exception or a change to the watch list."""
    from pryless import triage

    activate(store)
    # Read under the lock, or a slower thread could re-rank last with older verdicts.
    with store.lock("refresh"):
        triage.rerank(store, guidance())
        sync(store, recount=False)


def find(status: str | None = "open", user: str | None = None, patient: str | None = None) -> QuerySet[Alert]:
    """Riskiest first. A status of `all` or None means every alert but the lapsed ones."""
    alerts = Alert.objects.select_related("assignee").order_by("-risk", "pk")
    if status in (None, "", "all"):
        alerts = alerts.exclude(status=Status.LAPSED)
    elif status in Status.values:
        alerts = alerts.filter(status=status)
    else:
        raise Refusal(f"There is no status {status!r}. Choose from all, {', '.join(Status.values)}.")
    if user:
        alerts = alerts.filter(user=user)
    if patient:
        alerts = alerts.filter(pk__in=Look.objects.filter(patient=patient).values("alert"))
    return alerts


def rows(alerts: QuerySet[Alert]) -> list[dict[str, Any]]:
    """The export's columns."""
    patients = defaultdict(list)
    looks = Look.objects.filter(alert__in=alerts.values("pk")).order_by("patient")
    for alert_id, patient in looks.values_list("alert", "patient").distinct():
        patients[alert_id].append(patient)
    return [
        {name: getattr(alert, name, None) for name in COLUMNS}
        | {"id": str(alert.pk), "assignee": alert.assignee and str(alert.assignee), "patient_ids": patients[alert.pk]}
        for alert in alerts
    ]


def table(store: Store, status: str | None = None) -> pl.DataFrame:
    activate(store)
    return pl.DataFrame(rows(find(status)), COLUMNS).with_columns(pl.col("patient_ids").list.join("|"))


def assign(alert: Alert, account: Account | None, by: Actor) -> None:
    """Give an alert to an officer, or to nobody. An assigned alert stays in the queue until it is decided."""
    patients = set(alert.looks.values_list("patient", flat=True))
    require_impartial(by, [alert.user], patients)
    if account:
        accounts.require_officer(account)
        require_impartial(account, [alert.user], patients)
    with trail.writing():
        if account and Alert.objects.filter(pk=alert.pk, status=Status.LAPSED).exists():
            raise Refusal(f"Alert {alert.pk} has left the queue, since its evidence has gone.")
        alert.assignee = account
        alert.save(update_fields=["assignee"])
        trail.record(by, "alert assigned", f"alert {alert.pk}", to=account)


def _episodes(episodes: pl.DataFrame, looks: pl.DataFrame) -> list[Episode]:
    risks: dict[str, dict[LookKey, float]] = defaultdict(dict)
    for episode, user, patient, day, risk in looks.select("episode", *LOOK, "risk").iter_rows():
        risks[episode][user, patient, day] = risk
    return [
        Episode(name, user, risk, reasons or "", raised, risks[name])
        for name, user, risk, reasons, raised in episodes.select("episode", "user", "risk", "reasons", "raised").rows()
    ]


def _not_yet_counted(store: Store, looks: pl.DataFrame, scored_through: int) -> pl.DataFrame:
    """Looks with accesses since the last sync, and those that may join an undecided alert or make a new one."""
    schema: dict[str, Any] = {**looks.select(*LOOK).schema, "status": pl.String}
    held = pl.DataFrame(
        list(Look.objects.values_list("alert__user", "patient", "day", "alert__status")), schema, orient="row"
    )
    status = pl.col("status")
    undecided = (status.is_in([each.value for each in UNDECIDED]).any() | status.is_null().all()).over("episode")
    joining = looks.join(held, on=list(LOOK), how="left").filter(status.is_null() & undecided).select(*LOOK)
    if (synced_through := Head.objects.get().synced_through) == scored_through:
        return joining
    fresh = store.query(
        "SELECT DISTINCT user, patient, day FROM staff_accesses WHERE access > $last", last=synced_through
    )
    return pl.concat([joining, looks.join(fresh, on=list(LOOK), how="semi").select(*LOOK)])


def _count(store: Store, looks: pl.DataFrame) -> dict[LookKey, Counted]:
    if looks.is_empty():
        return {}
    wanted = looks.select(*LOOK).unique().write_json()
    counts = store.query(_COUNT_SQL, wanted=wanted, first=looks["day"].min(), last=looks["day"].max())
    first, last = (iso_time(f"{end}_ms", f"{end}_offset_s").alias(end) for end in ("first", "last"))
    return {
        (user, patient, day): Counted(*rest)
        for user, patient, day, *rest in counts.select(*LOOK, "accesses", first, last, "first_access").iter_rows()
    }
