"""Cases: the list with what is due, and one case's evidence, inquiry, breach assessment and outcome."""

from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse

from pryless.casework import casefile, cases, deadlines, evidence, trail
from pryless.casework.errors import EditConflict
from pryless.casework.models import Account, Alert, Case
from pryless.errors import Refusal
from pryless.web import case_forms as steps
from pryless.web.access import OFFICERS, READERS, account_of, allow
from pryless.web.forms import carried_out, checked, posted
from pryless.web.queries.casework import find_case, find_cases
from pryless.web.responses import page_of
from pryless.web.site import current

_PER_PAGE = 50
_TABS = {
    "evidence": "Evidence",
    "accesses": "Every access",
    "inquiry": "Questions and notes",
    "breach": "Breach and deadlines",
    "outcome": "Outcome and history",
}


class _FromAlert(forms.Form):
    alert = forms.ModelChoiceField(Alert.objects.all(), error_messages={"invalid_choice": "There is no such alert."})
    case = forms.ModelChoiceField(Case.objects.all(), required=False)


@allow(READERS, post=OFFICERS)
def case_list(request: HttpRequest) -> HttpResponse:
    account, opened = account_of(request), []
    form = posted(request, steps.Complaint, initial={"patient": request.GET.get("patient")})
    if carried_out(form, lambda **values: opened.append(cases.open_from_complaint(by=account, **values))):
        return redirect("case", opened[0].pk)
    shown, search = request.GET.get("show", "open"), request.GET.get("search", "").strip()
    views = {"open": Q(closed=None), "mine": Q(owner=account), "closed": ~Q(closed=None), "all": Q()}
    found = find_cases(search, account).filter(views.get(shown, Q()))
    context = {
        "form": form,
        "page": page_of(request, found, _PER_PAGE),
        "views": views,
        "shown": shown,
        "search": search,
        "deadlines": deadlines.due(current().store.settings, account),
    }
    return render(request, "cases/list.html", context)


@allow((), post=OFFICERS)
def open_case(request: HttpRequest) -> HttpResponse:
    """Open a case on an alert, or add the alert to a case."""
    chosen = checked(_FromAlert(request.POST))
    if case := chosen["case"]:
        evidence.attach_alert(case, chosen["alert"], account_of(request))
    else:
        case = cases.open_from_alert(chosen["alert"], account_of(request))
    return redirect("case", case.pk)


@allow(READERS, post=OFFICERS)
def one_case(request: HttpRequest, pk: int) -> HttpResponse:
    account, failed = account_of(request), None
    case = find_case(pk, account)
    tab = asked if (asked := request.GET.get("tab", "")) in _TABS else "evidence"
    if request.method == "POST":
        if (step := request.POST.get("step", "")) not in steps.STEPS:
            raise Refusal("That form isn't one of a case's. Reload the page and try again.")
        failed = steps.STEPS[step](case, request.POST)
        if _done(request, failed, account):
            return redirect(f"{reverse('case', args=[pk])}?tab={tab}")
    trail.record(account, "view", case, part=tab)
    context = {
        "case": case,
        "tabs": _TABS,
        "tab": tab,
        "failed": failed,
        "details": steps.Details(case),
        "people": deadlines.people_affected(case),
        "deadlines": deadlines.of_case(case, current().store.settings),
        **_CONTENT[tab](case, request),
    }
    return render(request, f"cases/{tab}.html", context)


def _done(request: HttpRequest, form: steps.Step, account: Account) -> bool:
    def act(**values: Any) -> None:
        try:
            messages.success(request, form.act(account, **values))
        except EditConflict as conflict:
            form.caught_up()
            raise EditConflict(f"{conflict} Your text is below: compare it with the case, and save again.") from None

    if not carried_out(form, act):
        form.case.refresh_from_db()  # a refused step may have changed it in memory
        return False
    if isinstance(form, steps.Close | steps.Reopen):
        current().analyst.rerank()
    return True


def _evidence(case: Case, request: HttpRequest) -> dict[str, Any]:
    page = page_of(request, evidence.pairs(case), _PER_PAGE)
    examples = case.evidence.in_bulk([pair["example"] for pair in page])
    return {
        "page": page,
        "pairs": [pair | {"facts": examples[pair["example"]].facts} for pair in page],
        "weighed": [event for event in case.events.all() if event.grounds],
        "widen": [steps.Widen(case, user=user) for user in evidence.users(case)],
        "grown": [steps.Update(case, alert=alert) for alert in evidence.unattached(case)],
        "attach": steps.Attach(case),
        "clear": steps.Clear(case),
    }


def _accesses(case: Case, request: HttpRequest) -> dict[str, Any]:
    return {"page": page_of(request, case.evidence.all(), 2 * _PER_PAGE)}


def _inquiry(case: Case, _: HttpRequest) -> dict[str, Any]:
    questions = [(question, list(question.answers.all())) for question in case.questions.prefetch_related("answers")]
    notes = list(case.notes.all())
    superseded = {note.replaces_id for note in notes}
    corrections = {note: steps.Note(case, replaces=note) for note in notes if note.pk not in superseded}
    for note, form in corrections.items():
        form.initial["text"] = note.text
    return {
        "questions": [(q, given[::-1], steps.Answer(case, question=q, seen=len(given))) for q, given in questions],
        "notes": [(note, corrections.get(note)) for note in notes],
        "ask": steps.Ask(case),
        "note": steps.Note(case),
    }


def _breach(case: Case, _: HttpRequest) -> dict[str, Any]:
    assessments = [
        (assessment, [(label, getattr(assessment, name)) for name, label in casefile.FACTORS.items()])
        for assessment in case.assessments.order_by("-pk")
    ]
    return {"assessments": assessments, "assess": steps.Assess(case), "tell": steps.Tell(case)}


def _outcome(case: Case, _: HttpRequest) -> dict[str, Any]:
    return {"ending": steps.Reopen(case) if case.closed else steps.Close(case), "events": case.events.order_by("-pk")}


_CONTENT = {"evidence": _evidence, "accesses": _accesses, "inquiry": _inquiry, "breach": _breach, "outcome": _outcome}

urlpatterns = [
    path("cases/", case_list, name="cases"),
    path("cases/open/", open_case, name="case-open"),
    path("cases/<int:pk>/", one_case, name="case"),
]
