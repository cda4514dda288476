"""Reports, as pages to print or as CSV."""

from datetime import date
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path
from django.utils import timezone

from pryless import reports
from pryless.casework.models import Review
from pryless.web.access import OFFICERS, READERS, account_of, allow
from pryless.web.forms import DayField, carried_out, checked, posted
from pryless.web.queries.casework import find_case
from pryless.web.responses import report_as
from pryless.web.site import current

_SIGN_OFF_IDS = "sign-off-%s"


class _Period(forms.Form):
    first = DayField(label="From", required=False)
    last = DayField(label="Until", required=False)


class _Accesses(_Period):
    kind = forms.ChoiceField(
        label="Report",
        choices=[
            ("patient", "Who opened a patient's record"),
            ("for-patient", "The same, to hand to the patient"),
            ("user", "What a user opened"),
        ],
    )
    id = forms.CharField(label="Patient or user ID", max_length=500)
    field_order = ["kind", "id"]


class _Year(forms.Form):
    year = forms.IntegerField(label="Year of discovery", required=False)


class _SignOff(forms.Form):
    first = DayField(label="From")
    last = DayField(label="Until")
    note = forms.CharField(max_length=2000, required=False, widget=forms.Textarea({"rows": 2}))


@allow(READERS, post=OFFICERS)
def report_list(request: HttpRequest) -> HttpResponse:
    sign_off = posted(request, _SignOff, auto_id=_SIGN_OFF_IDS)
    if carried_out(sign_off, partial(reports.sign_off, current().store, by=account_of(request))):
        messages.success(request, "Your review is on record.")
        return redirect("reports")
    return _page(request, sign_off=sign_off)


def _page(request: HttpRequest, status: int = 200, **bound: forms.Form) -> HttpResponse:
    context: dict[str, Any] = {
        "accesses": _Accesses(initial=request.GET.dict()),
        "review": _Period(auto_id="review-%s"),
        "breaches": _Year(initial={"year": timezone.localdate().year}),
        "sign_off": _SignOff(auto_id=_SIGN_OFF_IDS),
        "signed": Review.objects.order_by("-pk")[:5],
    }
    return render(request, "reports/list.html", context | bound, status=status)


@allow(READERS)
def accesses(request: HttpRequest) -> HttpResponse:
    def make(kind: str, id: str, first: date | None, last: date | None) -> None:
        report = reports.history(current().store, kind, id, first, last, account_of(request))
        made.append(report_as(report, request.GET.get("format")))

    made: list[HttpResponse] = []
    form = _Accesses(request.GET)
    return made[0] if carried_out(form, make) else _page(request, 400, accesses=form)


@allow(READERS)
def case_file(request: HttpRequest, pk: int) -> HttpResponse:
    report = reports.case_file(current().store, find_case(pk, account_of(request)), account_of(request))
    return report_as(report, request.GET.get("format"))


@allow(READERS)
def review(request: HttpRequest) -> HttpResponse:
    report = reports.review(current().store, by=account_of(request), **checked(_Period(request.GET)))
    return report_as(report, request.GET.get("format"))


@allow(READERS)
def breaches(request: HttpRequest) -> HttpResponse:
    report = reports.breach_log(current().store, by=account_of(request), **checked(_Year(request.GET)))
    return report_as(report, request.GET.get("format"))


urlpatterns = [
    path("reports/", report_list, name="reports"),
    path("reports/accesses/", accesses, name="report"),
    path("reports/review/", review, name="report-review"),
    path("reports/breaches/", breaches, name="report-breaches"),
    path("cases/<int:pk>/file/", case_file, name="case-file"),
]
