"""Writing in a case's file: its history, notes, questions, assessment and notices. Nothing is ever removed."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import Model
from django.utils import timezone

from pryless.casework import deadlines, trail
from pryless.casework.database import active_store
from pryless.casework.errors import EditConflict
from pryless.casework.impartiality import require_impartial_in
from pryless.casework.models import Answer, Assessment, Case, Event, Note, Notice, Question
from pryless.casework.trail import Actor, name_of
from pryless.errors import Refusal

FACTORS = {
    "nature": "Nature and extent of the data",
    "recipient": "Who saw or received it",
    "viewed": "Whether it was actually viewed",
    "mitigation": "How far the risk is mitigated",
}
USUAL_QUESTIONS = (
    "Was this member of staff working, or on call, at these times?",
    "Did their duties give them a reason to open these records? If so, which?",
    "Do you know of any personal tie between them and these patients?",
    "Could anybody else have used their login?",
)


@contextmanager
def editing(case: Case, by: Actor, revision: int | None = None) -> Iterator[None]:
    """A transaction on the case as it now is. `revision` is the one that the editor had before them."""
    with trail.writing():
        case.refresh_from_db()
        require_impartial_in(case, by)
        if revision is not None and revision != case.revision:
            latest = case.events.latest("pk")
            raise EditConflict(
                f"{latest.by} changed this case after you opened it, so yours isn't saved. {latest.text}"
            )
        yield


def log(case: Case, by: Actor, action: str, text: str, grounds: list[dict[str, Any]] | None = None) -> None:
    """Save the case as its next revision, with a line in its history and an entry in the trail."""
    if case.pk:
        settings = active_store().settings
        owed = any(deadline.notice is None for deadline in deadlines.of_case(case, settings))
        case.settled_under = "" if owed else settings.regime
    case.revision += 1
    case.save()
    Event.objects.create(case=case, by=name_of(by), text=text, grounds=grounds or [])
    _record(by, action, case, text, revision=case.revision)


def _record(by: Actor, action: str, case: Case, text: str, **detail: object) -> None:
    """The trail has other readers than the case, so it holds only a hash, which still proves what was written."""
    trail.record(by, action, case, sha256=hashlib.sha256(text.encode()).hexdigest(), **detail)


def checked(row: Model) -> None:
    """The model's own limits, for callers that come without a form."""
    try:
        row.clean_fields(exclude=[field.name for field in row._meta.fields if field.null or field.has_default()])
    except ValidationError as error:
        raise Refusal(" ".join(f"{name}: {' '.join(said)}" for name, said in error.message_dict.items())) from None


def moment(at: datetime | None) -> str:
    return f"{timezone.localtime(at):%Y-%m-%d %H:%M %Z}" if at else ""


def add_note(case: Case, text: str, by: Actor, replaces: Note | None = None) -> Note:
    note = Note(case=case, text=text.strip(), by=name_of(by), replaces=replaces)
    checked(note)
    with editing(case, by):
        if replaces and (rival := case.notes.filter(replaces=replaces).first()):
            raise EditConflict(f"{rival.by} has already corrected that note, so yours isn't saved.")
        note.save()
        _record(by, "case note", case, note.text, note=note.pk, replaces=note.replaces_id)
    return note


def ask(case: Case, text: str, asked_of: str, by: Actor) -> Question:
    question = Question(case=case, text=text.strip(), asked_of=asked_of.strip(), by=name_of(by))
    checked(question)
    with editing(case, by):
        question.save()
        _record(by, "case question", case, question.text, question=question.pk)
    return question


def answer(question: Question, text: str, by: Actor, seen: int | None = None) -> Answer:
    """`seen` is how many answers the question had when the editor read it."""
    given = Answer(question=question, text=text.strip(), by=name_of(by))
    checked(given)
    with editing(question.case, by):
        if seen is not None and seen < question.answers.count():
            rival = question.answers.latest("pk").by
            raise EditConflict(f"{rival} recorded an answer after you opened this case, so yours isn't saved.")
        given.save()
        _record(by, "case answer", question.case, given.text, question=question.pk)
    return given


def assess(case: Case, by: Actor, revision: int | None = None, **findings: Any) -> Assessment:
    """Record the four factors (nature, recipient, viewed, mitigation), the decision and perhaps the people affected."""
    assessment = Assessment(case=case, by=name_of(by), **findings)
    checked(assessment)
    if assessment.people is not None and not 0 <= assessment.people < 2**31:
        raise Refusal("The number of people affected can't be right. Leave it empty to count the evidence.")
    with editing(case, by, revision):
        assessment.save()
        log(case, by, "case assessed", f"Assessed: {Assessment.Decision(assessment.decision).label.lower()}.")
    return assessment


def give_notice(case: Case, party: str, given: datetime | None, note: str, by: Actor) -> Notice:
    """Record when a party was told, or with no time, why they needn't be."""
    notice = Notice(case=case, party=party, given=given, note=note.strip(), by=name_of(by))
    checked(notice)
    if given is None and not notice.note:
        raise Refusal("Give the time at which they were told, or a note of why they needn't be.")
    if given and given > timezone.now():
        raise Refusal("That time is in the future. Record a notice once it has been given.")
    with editing(case, by):
        # Forms hold whole minutes, while a case opened a moment ago was discovered on some second.
        if given and given < case.discovered.replace(second=0, microsecond=0):
            raise Refusal(f"That is before the discovery, on {moment(case.discovered)}. Correct one of the two.")
        notice.save()
        told = f"told on {moment(given)}" if given else "no notice needed"
        log(case, by, "case notice", f"{Notice.Party(party).label}: {told}. {notice.note}".strip())
    return notice
