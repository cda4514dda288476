"""Cases and their deadlines."""

from datetime import date, datetime
from typing import Annotated

from django.http import HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Field, Query, Router
from pydantic import AfterValidator

from pryless.casework import accounts, casefile, cases, deadlines, evidence, trail
from pryless.casework.models import Assessment, Case, Notice
from pryless.errors import Refusal
from pryless.web.access import OFFICERS, READERS, Bearer, account_of
from pryless.web.api.common import Body, Json, Slice, Text
from pryless.web.queries.casework import find_alert, find_case, find_cases
from pryless.web.site import current

router = Router(tags=["cases"])
Moment = Annotated[
    datetime,
    AfterValidator(lambda at: at if at.tzinfo else timezone.make_aware(at)),
    Field(description="With no offset, it is the site's time."),
]
Revision = Annotated[int | None, Field(description="The revision that you read. If the case has changed since: 409.")]


class Attachment(Body):
    """An alert; or a user's accesses, those to a patient, or those of the one to the other."""

    alert: int | None = None
    user: Text | None = None
    patient: Text | None = None
    first: date | None = None
    last: date | None = None


class NewCase(Attachment):
    """Give `alert`; or `patient` and `complaint`."""

    complaint: Text = ""
    title: Text = ""
    discovered: Moment | None = None


class CaseChange(Body):
    revision: Revision = None
    title: Text | None = None
    owner: Text | None = Field(None, description="An account's name, or empty text for nobody.")
    status: Case.Status | None = None
    discovered: Moment | None = None
    sanction: Case.Sanction | None = None


class Clearing(Body):
    user: Text
    patient: Text
    reason: Text
    cleared: bool = True


class NewNote(Body):
    text: Text
    replaces: int | None = None


class NewQuestion(Body):
    text: Text
    asked_of: Text


class NewAnswer(Body):
    question: int
    text: Text


class NewAssessment(Body):
    revision: Revision = None
    nature: Text
    recipient: Text
    viewed: Text
    mitigation: Text
    decision: Assessment.Decision
    people: int | None = None


class NewNotice(Body):
    party: Notice.Party
    given: Moment | None = None
    note: Text = ""


class Closing(Body):
    revision: Revision = None
    outcome: Case.Outcome
    findings: Text
    sanction: Case.Sanction | None = None
    all_users: bool = Field(False, description="Confirms a finding of improper access against several users.")


class Reopening(Body):
    reason: Text


def _summary(case: Case) -> Json:
    names = ("title", "origin", "complainant", "status", "discovered", "closed", "outcome", "sanction", "revision")
    plain = {name: getattr(case, name) for name in names}
    return {"id": case.pk, "owner": case.owner and str(case.owner), "opened": case.at, **plain}


def _deadline(deadline: deadlines.Deadline) -> Json:
    return {"case": deadline.case.pk, **vars(deadline.duty), "state": deadline.state}


def _whole(case: Case) -> Json:
    signed = ("id", "by", "at")
    return _summary(case) | {
        "findings": case.findings,
        "alerts": [str(alert.pk) for alert in case.alerts.all()],
        "users": evidence.users(case),
        "patients": evidence.patients_affected(case),
        "accesses": case.evidence.count(),
        "notes": list(case.notes.values(*signed, "text", "replaces")),
        "questions": [
            {"id": q.pk, "by": q.by, "at": q.at, "text": q.text, "asked_of": q.asked_of}
            | {"answers": list(q.answers.values(*signed, "text"))}
            for q in case.questions.all()
        ],
        "assessments": list(case.assessments.values(*signed, *casefile.FACTORS, "decision", "people")),
        "notices": list(case.notices.values(*signed, "party", "given", "note")),
        "deadlines": [_deadline(deadline) for deadline in deadlines.of_case(case, current().store.settings)],
        "history": list(case.events.values("by", "at", "text")),
    }


@router.get("/cases", auth=Bearer(READERS))
def list_cases(request: HttpRequest, page: Query[Slice], status: Case.Status | None = None, search: Text = "") -> Json:
    """Newest first. `search` takes a user's or patient's ID, or words of a title."""
    found = find_cases(search, account_of(request))
    found = found.filter(status=status) if status else found
    return {"items": [_summary(case) for case in found[page.rows]], "count": found.count()}


@router.post("/cases", auth=Bearer(OFFICERS), response={201: Json})
def open_case(request: HttpRequest, body: NewCase) -> Json:
    """Open a case from an alert or from a patient's complaint."""
    by, given = account_of(request), body.model_dump(exclude={"alert"}, exclude_defaults=True)
    if body.alert is None:
        return _whole(cases.open_from_complaint(given.pop("patient", ""), given.pop("complaint", ""), by, **given))
    if set(given) - {"title", "discovered"}:
        raise Refusal("Give an alert or a complaint, not both.")
    return _whole(cases.open_from_alert(find_alert(body.alert), by, **given))


@router.get("/cases/{int:pk}", auth=Bearer(READERS))
def read_case(request: HttpRequest, pk: int) -> Json:
    case = find_case(pk, account_of(request))
    trail.record(account_of(request), "view", case)
    return _whole(case)


@router.patch("/cases/{int:pk}", auth=Bearer(OFFICERS))
def change_case(request: HttpRequest, pk: int, body: CaseChange) -> Json:
    case, changes = find_case(pk, account_of(request)), body.model_dump(exclude_none=True)
    if "owner" in changes:
        changes["owner"] = accounts.find(changes["owner"]) if changes["owner"] else None
    cases.update(case, account_of(request), **changes)
    return _whole(case)


@router.get("/cases/{int:pk}/evidence", auth=Bearer(READERS))
def read_evidence(request: HttpRequest, pk: int, page: Query[Slice]) -> Json:
    """The attached accesses, as they stood when attached."""
    case = find_case(pk, account_of(request))
    trail.record(account_of(request), "view", case, part="evidence")
    items = evidence.table(case, page.rows).to_dicts()
    return {"items": items, "count": case.evidence.count()}


@router.post("/cases/{int:pk}/evidence", auth=Bearer(OFFICERS))
def attach(request: HttpRequest, pk: int, body: Attachment) -> Json:
    case, by = find_case(pk, account_of(request)), account_of(request)
    if body.alert is not None:
        return {"added": evidence.attach_alert(case, find_alert(body.alert), by)}
    return {"added": evidence.attach(case, by, body.user, body.patient, body.first, body.last)}


@router.post("/cases/{int:pk}/widen", auth=Bearer(OFFICERS))
def widen(request: HttpRequest, pk: int, user: Text | None = None) -> Json:
    """Attach everything else unexplained that the user opened. Name the user if the case concerns several."""
    return vars(evidence.widen(find_case(pk, account_of(request)), account_of(request), user))


@router.post("/cases/{int:pk}/clear", auth=Bearer(OFFICERS))
def clear(request: HttpRequest, pk: int, body: Clearing) -> Json:
    """Mark one user's accesses to one patient as proper. They stay in the file."""
    case = find_case(pk, account_of(request))
    evidence.clear(case, [(body.user, body.patient)], body.reason, account_of(request), body.cleared)
    return _whole(case)


@router.post("/cases/{int:pk}/notes", auth=Bearer(OFFICERS))
def add_note(request: HttpRequest, pk: int, body: NewNote) -> Json:
    case = find_case(pk, account_of(request))
    replaces = None if body.replaces is None else get_object_or_404(case.notes.all(), pk=body.replaces)
    casefile.add_note(case, body.text, account_of(request), replaces)
    return _whole(case)


@router.post("/cases/{int:pk}/questions", auth=Bearer(OFFICERS))
def ask(request: HttpRequest, pk: int, body: NewQuestion) -> Json:
    case = find_case(pk, account_of(request))
    casefile.ask(case, body.text, body.asked_of, account_of(request))
    return _whole(case)


@router.post("/cases/{int:pk}/answers", auth=Bearer(OFFICERS))
def answer(request: HttpRequest, pk: int, body: NewAnswer) -> Json:
    case = find_case(pk, account_of(request))
    casefile.answer(get_object_or_404(case.questions.all(), pk=body.question), body.text, account_of(request))
    return _whole(case)


@router.post("/cases/{int:pk}/assessments", auth=Bearer(OFFICERS))
def assess(request: HttpRequest, pk: int, body: NewAssessment) -> Json:
    """The four factors, and a person's decision."""
    case = find_case(pk, account_of(request))
    casefile.assess(case, account_of(request), **body.model_dump())
    return _whole(case)


@router.post("/cases/{int:pk}/notices", auth=Bearer(OFFICERS))
def give_notice(request: HttpRequest, pk: int, body: NewNotice) -> Json:
    """When a party was told; or, with no time, why they needn't be."""
    case = find_case(pk, account_of(request))
    casefile.give_notice(case, body.party, body.given, body.note, account_of(request))
    return _whole(case)


@router.post("/cases/{int:pk}/close", auth=Bearer(OFFICERS))
def close(request: HttpRequest, pk: int, body: Closing) -> Json:
    """Close the case and give its verdicts."""
    case = find_case(pk, account_of(request))
    cases.close(case, account_of(request), **body.model_dump(exclude_none=True))
    current().analyst.rerank()
    return _whole(case)


@router.post("/cases/{int:pk}/reopen", auth=Bearer(OFFICERS))
def reopen(request: HttpRequest, pk: int, body: Reopening) -> Json:
    case = find_case(pk, account_of(request))
    cases.reopen(case, body.reason, account_of(request))
    current().analyst.rerank()
    return _whole(case)


@router.get("/deadlines", auth=Bearer(READERS))
def list_deadlines(request: HttpRequest) -> Json:
    """What is still to be done, most urgent first."""
    items = [_deadline(deadline) for deadline in deadlines.due(current().store.settings, account_of(request))]
    return {"items": items, "count": len(items)}
