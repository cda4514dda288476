"""Giving and undoing verdicts, and assigning alerts."""

from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path

from pryless.casework import alerts, verdicts
from pryless.casework.models import Account, Verdict
from pryless.errors import Refusal
from pryless.store.times import day_of
from pryless.web.access import OFFICERS, account_of, allow
from pryless.web.forms import checked, choices
from pryless.web.pages.alert import LookForm
from pryless.web.queries.casework import find_alert
from pryless.web.responses import back
from pryless.web.site import current

_LONGEST_NOTE = 10_000


class VerdictForm(forms.Form):
    verdict = forms.ChoiceField(choices=choices("proper", "improper"))
    note = forms.CharField(required=False, max_length=_LONGEST_NOTE)


class AssignForm(forms.Form):
    assignee = forms.ModelChoiceField(Account.objects.all(), required=False)


def _given(request: HttpRequest, verdict: Verdict, what: str) -> HttpResponse:
    current().analyst.rerank()
    # For the message's buttons: the verdict to undo, and the alert that may now need a case.
    numbers = f"{verdict.pk} {verdict.alert_id}" if verdict.improper and verdict.alert_id else str(verdict.pk)
    messages.success(request, f"{what}, user {verdict.user}: judged {verdict.word}.", extra_tags=numbers)
    for other in verdicts.overruled(verdict):
        messages.warning(request, f"{other.by} had judged this {other.word}. Both verdicts are kept, and yours stands.")
    return back(request)


@allow((), post=OFFICERS)
def judge_alert(request: HttpRequest, pk: int) -> HttpResponse:
    alert = find_alert(pk)
    try:
        given = checked(VerdictForm(request.POST))
        if request.GET.get("seen", str(alert.accesses)) != str(alert.accesses):
            raise Refusal(f"The accesses in alert {pk} have changed since you saw it. Look again, then judge it.")
        verdict = verdicts.judge(alert, given["verdict"] == "improper", account_of(request), given["note"])
    except Refusal:
        request.session[f"note {pk}"] = request.POST.get("note", "")[: 2 * _LONGEST_NOTE]
        raise
    return _given(request, verdict, f"Alert {pk}")


@allow((), post=OFFICERS)
def judge_look(request: HttpRequest) -> HttpResponse:
    look, given = checked(LookForm(request.GET)), checked(VerdictForm(request.POST))
    verdict = verdicts.judge_look(
        current().store,
        look["user"],
        look["patient"],
        day_of(look["day"]),
        given["verdict"] == "improper",
        account_of(request),
        given["note"],
        spot_check="spot_check" in request.GET,
    )
    return _given(request, verdict, "One look")


@allow((), post=OFFICERS)
def undo(request: HttpRequest, pk: int) -> HttpResponse:
    verdicts.withdraw(get_object_or_404(Verdict, pk=pk), account_of(request))
    current().analyst.rerank()
    messages.success(request, "The verdict is withdrawn. It stays on record, but no longer counts.")
    return back(request)


@allow((), post=OFFICERS)
def assign(request: HttpRequest, pk: int) -> HttpResponse:
    assignee = checked(AssignForm(request.POST))["assignee"]
    alerts.assign(find_alert(pk), assignee, account_of(request))
    messages.success(request, f"Alert {pk} is assigned to {assignee or 'nobody'}.")
    return back(request)


urlpatterns = [
    path("alerts/<int:pk>/verdict/", judge_alert, name="alert-verdict"),
    path("alerts/<int:pk>/assign/", assign, name="alert-assign"),
    path("look/verdict/", judge_look, name="look-verdict"),
    path("verdicts/<int:pk>/undo/", undo, name="verdict-undo"),
]
