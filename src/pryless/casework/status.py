"""An alert's status is never set by hand: it follows from the verdicts on its looks and from its cases."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl
from django.db.models import Q, QuerySet

from pryless.casework.models import Alert, Case, Evidence, Head, JudgedLook, Look, Verdict

LookKey = tuple[str, str, int]
LOOK: dict[str, Any] = {"user": pl.String, "patient": pl.String, "day": pl.Int32}
"""The same key, as a frame's columns."""

Status = Alert.Status
UNDECIDED = (Status.OPEN, Status.LAPSED)


def decisions(users: Q | None = None) -> dict[LookKey, str]:
    """What has been decided about each look. `users` is a condition on `user`."""
    unproven = Evidence.objects.filter(users or Q(), case__outcome=Case.Outcome.INCONCLUSIVE)
    decided: dict[LookKey, str] = dict.fromkeys(unproven.values_list("user", "patient", "day"), Status.INCONCLUSIVE)
    judged = JudgedLook.objects.filter(verdict__in=Verdict.objects.filter(users or Q(), withdrawn=None))
    for user, patient, day, improper in judged.order_by("verdict").values_list(
        "verdict__user", "patient", "day", "verdict__improper"
    ):
        decided[user, patient, day] = Status.IMPROPER if improper else Status.PROPER
    return decided


def under_investigation() -> set[int]:
    return set(
        Alert.objects.filter(cases__status__in=[Case.Status.OPEN, Case.Status.WAITING]).values_list("pk", flat=True)
    )


def status_of(alert: Alert, looks: Iterable[Look], decided: Mapping[LookKey, str]) -> str:
    """Open until every look is decided. Then the looks that joined it last give the status."""
    found = [(look.round, decided.get((alert.user, look.patient, look.day))) for look in looks]
    if not found or any(decision is None for _, decision in found):
        return Status.LAPSED if alert.status == Status.LAPSED else Status.OPEN
    last_round = max(joined for joined, _ in found)
    latest = {decision for joined, decision in found if joined == last_round}
    return next(status for status in (Status.IMPROPER, Status.INCONCLUSIVE, Status.PROPER) if status in latest)


def settle(alerts: QuerySet[Alert]) -> None:
    """Bring these alerts' statuses into line, inside the transaction that changed a verdict or a case."""
    decided, investigated = decisions(Q(user__in=alerts.values("user"))), under_investigation()
    looks = defaultdict(list)
    for look in Look.objects.filter(alert__in=alerts):
        looks[look.alert_id].append(look)
    synced_through, changed = Head.objects.get().synced_through, []
    for alert in alerts:
        status = Status.INVESTIGATING if alert.pk in investigated else status_of(alert, looks[alert.pk], decided)
        if status != alert.status:
            alert.status, alert.seen_through = status, synced_through
            changed.append(alert)
    Alert.objects.bulk_update(changed, ["status", "seen_through"], batch_size=200)
