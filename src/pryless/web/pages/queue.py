"""The queue: alerts by risk, redrawn whenever it changes."""

import hashlib
from datetime import date
from typing import Any

import polars as pl
from django import forms
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render
from django.template.loader import render_to_string
from django.urls import path

from pryless import intake, triage
from pryless.casework import alerts, deadlines, measures, trail, verdicts
from pryless.casework.models import Account, Alert, Look
from pryless.store.times import day_of
from pryless.web.access import READERS, account_of, allow
from pryless.web.forms import DayField, checked, choices
from pryless.web.queries import people
from pryless.web.queries.casework import alerts_by_status
from pryless.web.responses import download, page_of
from pryless.web.site import current

_PER_PAGE = 25
_SPOT_CHECKS = 10
_MOST_MATCHING_STAFF = 2000


class Filters(forms.Form):
    q = forms.CharField(label="Search", required=False, max_length=500)
    status = forms.ChoiceField(choices=choices(*Alert.Status.values, "all"), required=False)
    assigned = forms.ChoiceField(
        choices=[("", "To anyone"), ("me", "To me"), ("nobody", "To nobody")], label="Assigned", required=False
    )
    since = DayField(label="Active since", required=False)
    user = forms.CharField(widget=forms.HiddenInput, required=False)
    patient = forms.CharField(widget=forms.HiddenInput, required=False)


def _matching(filters: dict[str, Any], account: Account) -> QuerySet[Alert]:
    found = alerts.find(filters["status"] or "open", filters["user"], filters["patient"])
    if filters["assigned"]:
        found = found.filter(assignee=account if filters["assigned"] == "me" else None)
    if filters["since"]:
        found = found.filter(last__gte=filters["since"].isoformat())
    if text := filters["q"]:
        holds = pl.col("name", "role", "department").str.to_lowercase().str.contains(text.lower(), literal=True)
        staff = people.staff().filter(pl.any_horizontal(holds))["user"].unique().head(_MOST_MATCHING_STAFF)
        of_patient = Look.objects.filter(patient=text).values("alert")
        found = found.filter(
            Q(user__icontains=text) | Q(reasons__icontains=text) | Q(user__in=staff.to_list()) | Q(pk__in=of_patient)
        )
    return found


def _live_parts(request: HttpRequest, filters: dict[str, Any]) -> dict[str, Any]:
    site, account = current(), account_of(request)
    page = page_of(request, _matching(filters, account), _PER_PAGE)
    staff, settings = people.directory(), site.store.settings
    context = {
        "page": page,
        "rows": [(alert, staff.on(alert.user, day_of(date.fromisoformat(alert.last[:10])))) for alert in page],
        "counts": alerts_by_status(),
        "week": measures.this_week(),
        "settings": settings,
        "due": deadlines.due(settings, account),
        "silent": [feed for feed in intake.feeds(site.store) if feed.silent],
        "trouble": site.trouble,
        "analysing": site.analyst.busy,
        "has_data": bool(site.store.files("accesses")),
        "analysed": triage.scored_through(site.store) >= 0,
        "filtered": any(value for name, value in filters.items() if (name, value) != ("status", "open")),
        "form": Filters(request.GET),
    }
    parts = {name: render_to_string(f"queue/{name}.html", context, request) for name in ("summary", "alerts")}
    return context | parts | {"stamp": hashlib.sha256("".join(parts.values()).encode()).hexdigest()[:16]}


@allow(READERS)
def queue(request: HttpRequest) -> HttpResponse:
    filters = checked(Filters(request.GET))
    context = _live_parts(request, filters)
    if request.GET.get("poll") == context["stamp"]:
        return HttpResponse(status=204)
    if searched := {name: filters[name] for name in ("q", "user", "patient") if filters[name]}:
        trail.record(account_of(request), "search", "queue", **searched)
    return render(request, "queue/changed.html" if "poll" in request.GET else "queue/queue.html", context)


@allow(READERS)
def export(request: HttpRequest) -> HttpResponseBase:
    """Every page of the queue as it is filtered."""
    filters, account = checked(Filters(request.GET)), account_of(request)
    matching = [str(pk) for pk in _matching(filters, account).values_list("pk", flat=True)]
    table = alerts.table(current().store, filters["status"] or "open").filter(pl.col("id").is_in(matching))
    trail.record(account, "export", "alerts", **{name: value for name, value in filters.items() if value})
    return download([table], "alerts")


@allow(READERS)
def spot_checks(request: HttpRequest) -> HttpResponse:
    picked, staff = triage.spot_checks(current().store, verdicts.guidance(), _SPOT_CHECKS), people.directory()
    looks = [look | {"team": staff.on(look["user"], look["day"]).get("team", "")} for look in picked.to_dicts()]
    return render(request, "queue/spot_checks.html", {"looks": looks, "found": measures.precision(spot_checks=True)})


urlpatterns = [
    path("", queue, name="queue"),
    path("alerts.csv", export, name="alerts-export"),
    path("spot-checks/", spot_checks, name="spot-checks"),
]
