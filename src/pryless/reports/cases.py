"""A case's whole file, with everything that was later superseded."""

import polars as pl

from pryless.casework import activate, deadlines, evidence
from pryless.casework.casefile import FACTORS, moment
from pryless.casework.impartiality import require_impartial_in
from pryless.casework.models import Assessment, Case
from pryless.casework.trail import Actor
from pryless.reports.accesses import RISK_CAUTION, grounds, listing
from pryless.reports.document import Report, Section, filled, made, rows, wall_clock
from pryless.store import Store


def case_file(store: Store, case: Case, by: Actor = None) -> Report:
    """As a table, it is the evidence."""
    activate(store)
    require_impartial_in(case, by)
    held = evidence.table(case)

    def sections() -> list[Section]:
        parts = [
            _summary(case),
            Section("Members of staff", table=_staff(held)),
            Section("Patients affected", table=_patients(case)),
            *_grounds(case, held),
            Section("Questions and answers", table=_questions(case)),
            Section("Notes", table=_notes(case)),
            *_assessments(case),
            Section("Deadlines", table=_deadlines(store, case)),
            Section(
                "History", table=rows(("When", "By", "What"), [(moment(e.at), e.by, e.text) for e in case.events.all()])
            ),
            Section("Every access in evidence", table=listing(held, "user", "patient")),
        ]
        return [part for part in parts if part.facts or part.text or (part.table is not None and part.table.height)]

    return made(store, by, f"case-{case.pk}", f"Case {case.pk}: {case.title}", held, sections, case)


def _summary(case: Case) -> Section:
    facts = {
        "Status": Case.Status(case.status).label,
        "Outcome": case.outcome and Case.Outcome(case.outcome).label,
        "Findings": case.findings,
        "Sanction": case.sanction and Case.Sanction(case.sanction).label,
        "Owner": case.owner or "Nobody",
        "Complaint by patient": case.complainant,
        "Alerts": ", ".join(str(alert.pk) for alert in case.alerts.all()),
        "Discovered": moment(case.discovered),
        "Opened": f"{moment(case.at)} by {case.by}",
        "Closed": moment(case.closed),
    }
    return Section("", facts=facts)


def _staff(held: pl.DataFrame) -> pl.DataFrame:
    staff = held.group_by("user", pl.col("user_name").alias("name"), "role", "department", maintain_order=True).agg(
        accesses=pl.len(), cleared=pl.col("cleared").sum(), patients=pl.col("patient").n_unique()
    )
    return filled(staff.rename(str.capitalize))


def _patients(case: Case) -> pl.DataFrame:
    patients = pl.DataFrame(evidence.patients_affected(case), infer_schema_length=None)
    if patients.is_empty():
        return patients
    return filled(patients.with_columns(wall_clock("first"), wall_clock("last")).rename(str.capitalize))


def _grounds(case: Case, held: pl.DataFrame) -> list[Section]:
    if held.is_empty():
        return []
    about = f"Risks and reasons are as they stood when the accesses were attached. {RISK_CAUTION}"
    weighed = [
        Section(
            f"How the riskiest day was weighed on {moment(event.at)}",
            table=rows(
                ("Reason", "Counts", "Log-odds"),
                [
                    (g["sentence"], "for concern" if g["share"] > 0 else "against it", f"{g['share']:+.2f}")
                    for g in event.grounds
                ],
            ),
        )
        for event in case.events.all()
        if event.grounds
    ]
    standing, cleared = (grounds(held.filter(cleared=which), "user", "patient") for which in (False, True))
    return [Section("Evidence", [about], table=standing), Section("Cleared as proper", table=cleared), *weighed]


def _questions(case: Case) -> pl.DataFrame:
    lines = []
    for question in case.questions.prefetch_related("answers"):
        answers = list(question.answers.all())
        said = "\n\n".join(
            f"{'Superseded: ' if age else ''}{answer.text}\n(recorded by {answer.by}, {moment(answer.at)})"
            for age, answer in enumerate(reversed(answers))
        )
        asked = f"{question.text}\n(asked by {question.by}, {moment(question.at)})"
        lines.append((question.asked_of, asked, said or "No answer yet"))
    return rows(("Asked of", "Question", "Answer"), lines)


def _notes(case: Case) -> pl.DataFrame:
    notes = list(case.notes.all())
    number = {note.pk: index for index, note in enumerate(notes, 1)}
    superseded = {note.replaces_id: f"Superseded by note {number[note.pk]}: " for note in notes}
    lines = [(number[note.pk], moment(note.at), note.by, superseded.get(note.pk, "") + note.text) for note in notes]
    return rows(("No.", "When", "By", "Note"), lines)


def _assessments(case: Case) -> list[Section]:
    assessments = list(case.assessments.order_by("-pk"))
    return [
        Section(
            "Superseded breach assessment" if index else "Breach assessment",
            facts={
                **{label: getattr(assessment, name) for name, label in FACTORS.items()},
                "People affected": assessment.people if index else deadlines.people_affected(case),
                "Decision": Assessment.Decision(assessment.decision).label,
                "Decided": f"{moment(assessment.at)} by {assessment.by}",
            },
        )
        for index, assessment in enumerate(assessments)
    ] or [Section("Breach assessment", ["None has been made."])]


def _deadlines(store: Store, case: Case) -> pl.DataFrame:
    lines = [
        (d.duty.task, d.duty.rule, moment(d.duty.due), d.state, moment(d.done) or None)
        for d in deadlines.of_case(case, store.settings)
    ]
    return filled(rows(("Duty", "Rule", "Due", "State", "Done"), lines))
