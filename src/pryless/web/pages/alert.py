"""One alert, or one look outside any alert: what happened, and the evidence for and against."""

import math
from datetime import date
from typing import Any

import polars as pl
from django import forms
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import path

from pryless.casework import alerts, shares, verdicts
from pryless.casework.impartiality import visible_cases
from pryless.casework.models import Account, Alert, JudgedLook, Look, Verdict
from pryless.charts import activity
from pryless.signals import BASE
from pryless.store import history
from pryless.store.times import day_of
from pryless.web.access import OFFICERS, READERS, account_of, allow
from pryless.web.forms import DayField, checked
from pryless.web.navigation import id_url, look_query
from pryless.web.queries import people, surroundings
from pryless.web.queries.casework import find_alert
from pryless.web.responses import figure, page_of
from pryless.web.site import current
from pryless.web.viewing import record_part, record_view

_LOOKS_A_PAGE = 12
_MOST_ACCESSES = 200
_MOST_VERDICTS = 12
_DAYS_AROUND = 45
_SLIGHT = 0.15


class LookForm(forms.Form):
    user = forms.CharField(strip=False)
    patient = forms.CharField(strip=False)
    day = DayField()


def _evidence(user: str, patient: str, day: int, alert: Alert | None) -> dict[str, Any]:
    site = current()
    reasons = site.recent(("why", user, patient, day), lambda: shares.of_look(site.store, user, patient, day))
    evidence = [reason for reason in reasons if reason.signal != BASE.name]
    about_patient = JudgedLook.objects.filter(patient=patient).values("verdict")
    earlier = verdicts.earlier().filter(Q(user=user) | Q(pk__in=about_patient))
    return {
        "user": user,
        "patient": patient,
        "day": day,
        "look_query": look_query(user, patient, day),
        "staff": people.directory().on(user, day),
        "base": next((reason for reason in reasons if reason.signal == BASE.name), None),
        "raising": [reason for reason in evidence if reason.share >= _SLIGHT],
        "lowering": [reason for reason in reversed(evidence) if reason.share <= -_SLIGHT],
        "slight": [reason for reason in evidence if abs(reason.share) < _SLIGHT],
        "widest": max((abs(reason.share) for reason in reasons), default=1),
        "logit": sum(reason.share for reason in reasons),
        "earlier": (earlier.exclude(alert=alert) if alert else earlier)[:_MOST_VERDICTS],
    }


@allow(READERS)
def alert_page(request: HttpRequest, pk: int) -> HttpResponse:
    alert = find_alert(pk)
    looks = page_of(request, alert.looks.order_by("-risk", "day", "pk"), _LOOKS_A_PAGE)
    chosen = next((look for look in looks if str(look.pk) == request.GET.get("look")), looks[0] if looks else None)
    names = people.patients([look.patient for look in looks])
    record_view(request, f"user {alert.user}", alert=alert.pk, patients=sorted({look.patient for look in looks}))
    after = Q(risk__lt=alert.risk) | Q(risk=alert.risk, pk__gt=alert.pk)
    cases = visible_cases(account_of(request))
    context = {
        "alert": alert,
        "user": alert.user,
        "looks": looks,
        "rows": [(look, names.get(look.patient)) for look in looks],
        "chosen": chosen,
        "verdicts": alert.verdicts.order_by("-pk"),
        "cases": cases.filter(alerts=alert),
        "officers": Account.objects.filter(role__in=OFFICERS, is_active=True),
        "next_alert": alerts.find().filter(after).first(),
        "open_cases": cases.filter(closed=None, evidence__user=alert.user).distinct(),
        "draft": request.session.pop(f"note {alert.pk}", ""),
    }
    evidence = _evidence(alert.user, chosen.patient, chosen.day, alert) if chosen else {}
    if chosen and evidence["base"]:
        context["moved"] = abs(1 / (1 + math.exp(-evidence["logit"])) - chosen.risk) > 0.01
    return render(request, "alert/alert.html", evidence | context)


def _asked(request: HttpRequest) -> tuple[str, str, date]:
    asked = checked(LookForm(request.GET))
    return asked["user"], asked["patient"], asked["day"]


def _accesses(user: str, patient: str, when: date) -> pl.DataFrame:
    return history.accesses(current().store, user, patient, first=when, last=when, limit=_MOST_ACCESSES, stored=True)


@allow(READERS)
def look_page(request: HttpRequest) -> HttpResponse:
    user, patient, when = _asked(request)
    accesses, day = _accesses(user, patient, when), day_of(when)
    if accesses.is_empty():
        raise Http404("The log has no access by that user to that patient on that day. Check the IDs and the date.")
    record_view(request, f"user {user}", patients=[patient], day=when)
    context = {
        "accesses": accesses.to_dicts(),
        "risk": accesses["risk"].max(),
        "in_alert": alerts.find("all", user).filter(looks__patient=patient, looks__day=day).first(),
        "verdicts": Verdict.objects.filter(user=user, looks__patient=patient, looks__day=day).order_by("-pk"),
    }
    return render(request, "alert/look.html", _evidence(user, patient, day, None) | context)


@allow(READERS)
def look_accesses(request: HttpRequest) -> HttpResponse:
    user, patient, when = _asked(request)
    record_part(request, f"user {user}")
    return render(request, "alert/accesses.html", {"accesses": _accesses(user, patient, when).to_dicts()})


@allow(READERS)
def timeline(request: HttpRequest) -> HttpResponse:
    user, patient, when = _asked(request)
    record_part(request, f"patient {patient}")
    in_alerts = Look.objects.filter(alert__user=user, patient=patient)
    together = in_alerts.filter(alert__in=in_alerts.filter(day=day_of(when)).values("alert"))
    days = [day_of(when), *together.values_list("day", flat=True)]
    period = range(min(days) - _DAYS_AROUND, max(days) + _DAYS_AROUND + 1)
    looks = surroundings.looks_at(patient, user, period).with_columns(marked=pl.col("day").is_in(days))
    encounters = surroundings.encounters_of(patient, period) if current().store.files("encounters") else None
    return figure(activity.timeline(looks, encounters, user, period, id_url))


@allow(READERS)
def peers(request: HttpRequest) -> HttpResponse:
    user, _, when = _asked(request)
    record_part(request, f"user {user}")
    return render(request, "alert/peers.html", {"comparison": surroundings.compare_with_peers(user, day_of(when))})


urlpatterns = [
    path("alerts/<int:pk>/", alert_page, name="alert"),
    path("look/", look_page, name="look"),
    path("look/accesses/", look_accesses, name="look-accesses"),
    path("look/timeline/", timeline, name="look-timeline"),
    path("look/peers/", peers, name="look-peers"),
]
