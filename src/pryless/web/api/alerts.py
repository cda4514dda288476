"""Alerts and verdicts."""

from dataclasses import asdict
from datetime import date, datetime
from typing import Literal

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from ninja import Field, Query, Router, Schema, Status

from pryless.casework import accounts, alerts, shares, trail, verdicts
from pryless.casework import models as records
from pryless.errors import Refusal
from pryless.store.times import day_of
from pryless.web.access import OFFICERS, READERS, Bearer, account_of
from pryless.web.api.common import Body, Json, Listing, Slice, Text
from pryless.web.queries.casework import find_alert
from pryless.web.site import current
from pryless.web.viewing import record_view

router = Router(tags=["alerts"])


class Alert(Schema):
    id: str
    status: str
    risk: float = Field(description="From 0 to 1. Higher is worse.")
    user: str
    patients: int = Field(description="How many. `patient_ids` lists them.")
    accesses: int
    first: str
    last: str
    reasons: str
    assignee: str | None
    reopened: int
    patient_ids: list[str]


class Look(Schema):
    patient: str
    date: date
    risk: float
    accesses: int


class Reason(Schema):
    signal: str
    family: str
    share: float = Field(description="Its part of the log-odds. Negative ones lower the risk.")
    sentence: str


class AlertInFull(Alert):
    looks: list[Look] = Field(description="Riskiest first.")
    evidence: list[Reason] = Field(description="For the riskiest look.")


class AlertFilters(Slice):
    status: Text = Field("open", description=f"One of all, {', '.join(records.Alert.Status.values)}.")
    user: Text | None = None
    patient: Text | None = None


class VerdictFilters(Slice):
    user: Text | None = None
    patient: Text | None = None


class Verdict(Schema):
    id: str
    verdict: Literal["improper", "proper"]
    user: str
    alert: str | None
    source: str
    note: str
    by: str
    at: datetime
    withdrawn: datetime | None


class NewVerdict(Body):
    """Judges an alert; or, given `user`, `patient` and `day`, one look."""

    verdict: Literal["improper", "proper"]
    note: Text = ""
    alert: int | None = None
    user: Text | None = None
    patient: Text | None = None
    day: date | None = None


class Assignment(Schema):
    account: Text | None = Field(description="An officer's or admin's name, or null for nobody.")


def _alert(pk: int) -> Json:
    return alerts.rows(records.Alert.objects.filter(pk=pk))[0]


def _verdict(verdict: records.Verdict) -> Json:
    names = {"id": str(verdict.pk), "verdict": verdict.word, "alert": verdict.alert_id and str(verdict.alert_id)}
    return vars(verdict) | names


@router.get("/alerts", response=Listing[Alert], auth=Bearer(READERS))
def list_alerts(request: HttpRequest, filters: Query[AlertFilters]) -> Json:
    """Riskiest first. By default, the open ones."""
    found = alerts.find(filters.status, filters.user, filters.patient)
    trail.record(account_of(request), "search", "alerts", **filters.model_dump(exclude_defaults=True))
    return {"items": alerts.rows(found[filters.rows]), "count": found.count()}


@router.get("/alerts/{int:pk}", response=AlertInFull, auth=Bearer(READERS))
def read_alert(request: HttpRequest, pk: int) -> Json:
    alert = find_alert(pk)
    looks = list(alert.looks.order_by("-risk", "day", "pk"))
    record_view(request, f"user {alert.user}", alert=pk, patients=sorted({look.patient for look in looks}))
    reasons = shares.of_look(current().store, alert.user, looks[0].patient, looks[0].day) if looks else []
    return _alert(pk) | {"looks": looks, "evidence": [asdict(reason) for reason in reasons]}


@router.put("/alerts/{int:pk}/assignee", response=Alert, auth=Bearer(OFFICERS))
def assign_alert(request: HttpRequest, pk: int, to: Assignment) -> Json:
    alerts.assign(find_alert(pk), accounts.find(to.account) if to.account else None, account_of(request))
    return _alert(pk)


@router.get("/verdicts", response=Listing[Verdict], auth=Bearer(READERS))
def list_verdicts(request: HttpRequest, filters: Query[VerdictFilters]) -> Json:
    """Newest first, withdrawn ones too."""
    found = verdicts.earlier(filters.user, filters.patient)
    trail.record(account_of(request), "search", "verdicts", **filters.model_dump(exclude_defaults=True))
    return {"items": [_verdict(verdict) for verdict in found[filters.rows]], "count": found.count()}


@router.post("/verdicts", response={201: Verdict}, auth=Bearer(OFFICERS))
def give_verdict(request: HttpRequest, new: NewVerdict) -> Status[Json]:
    """The alert's status changes at once, and the queue is re-ranked in the background."""
    site, by, improper = current(), account_of(request), new.verdict == "improper"
    if new.alert is not None and not (new.user or new.patient or new.day):
        verdict = verdicts.judge(find_alert(new.alert), improper, by, new.note)
    elif new.alert is None and new.user and new.patient and new.day:
        day = day_of(new.day)
        verdict = verdicts.judge_look(site.store, new.user, new.patient, day, improper, by, new.note, spot_check=False)
    else:
        raise Refusal("Give either `alert`, or all of `user`, `patient` and `day`.")
    site.analyst.rerank()
    return Status(201, _verdict(verdict))


@router.delete("/verdicts/{int:pk}", response=Verdict, auth=Bearer(OFFICERS))
def withdraw_verdict(request: HttpRequest, pk: int) -> Json:
    """The verdict stays on record, but no longer counts."""
    verdict = get_object_or_404(records.Verdict, pk=pk)
    verdicts.withdraw(verdict, account_of(request))
    current().analyst.rerank()
    return _verdict(verdict)
