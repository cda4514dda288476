from datetime import date

import pytest
from clinic import FACTORS, march

from pryless.casework import accounts, alerts, casefile, cases, deadlines, evidence, exceptions, measures, verdicts
from pryless.casework.errors import EditConflict, OwnAffair
from pryless.casework.impartiality import visible_cases
from pryless.casework.models import Alert, Case
from pryless.errors import Refusal


def told():
    return sorted(verdicts.guidance().verdicts.select("user", "patient", "day", "improper").rows())


def test_evidence_stays_as_it_stood(clinic, officer):
    case = clinic.case(officer)
    before = evidence.table(case)
    assert before.select("risk", "user_name", "department", "patient_name").row(0) == (
        0.9,
        "Nora Quill",
        "Cardiology",
        "Ada Moss",
    )
    with clinic.store.change() as change:
        for table in ("accesses", "staff", "patients"):
            change.clear(table)
    clinic.rank()
    assert evidence.table(case).equals(before)
    assert (before.height, Alert.objects.get().status) == (3, "investigating")


def test_opening_twice_gives_one_case_dated_from_the_verdict(clinic, officer, colleague):
    verdict = verdicts.judge(alert := clinic.snoop(), True, officer)
    case = cases.open_from_alert(alert, officer)
    assert (cases.open_from_alert(alert, colleague), case.discovered) == (case, verdict.at)
    with pytest.raises(Refusal, match="open case"):
        verdicts.judge(alert, False, colleague)


def test_widening_takes_only_what_is_unexplained_and_not_judged_proper(clinic, officer):
    case = clinic.case(officer)
    proper = verdicts.judge_look(clinic.store, "nurse", "P2", march(2), False, officer)
    assert evidence.widen(case, officer).added == 0
    verdicts.withdraw(proper, officer)
    assert evidence.widen(case, officer) == evidence.Widening(1, ["007", "P2"], 0)
    assert evidence.widen(case, officer).added == 0


@pytest.mark.parametrize(
    ("terms", "attached"),
    [
        ({"user": "nurse"}, 0),
        ({"patient": "P2", "department": "cardiology"}, 0),
        ({"department": "Billing"}, 1),
        ({"user": "nurse", "patient": "P3"}, 1),
        ({"user": "nurse", "first": date(2024, 3, 3)}, 1),
    ],
)
def test_what_an_exception_covers_is_not_swept_into_a_case(clinic, officer, terms, attached):
    case = clinic.case(officer)
    exceptions.add(officer, reason="A study", last=date(2024, 12, 31), **terms)
    assert evidence.widen(case, officer).added == attached
    assert cases.open_from_complaint("P2", "Who looked?", officer).evidence.count() == attached


def test_closing_gives_verdicts_and_reopening_takes_them_back(clinic, officer):
    case = clinic.case(officer)
    evidence.widen(case, officer)
    evidence.clear(case, [("nurse", "P2")], "Covering the ward", officer)
    cases.close(case, officer, "improper", "Admitted at interview.", "warning")
    assert told() == [
        ("nurse", "007", march(1), True),
        ("nurse", "007", march(2), True),
        ("nurse", "P2", march(2), False),
    ]
    assert (Alert.objects.get().status, measures.precision().value, deadlines.people_affected(case)) == (
        "improper",
        1,
        1,
    )
    with pytest.raises(Refusal, match="closed"):
        evidence.attach(case, officer, "clerk")
    with pytest.raises(Refusal, match="Reopen the case"):
        verdicts.judge(Alert.objects.get(), False, officer)
    with pytest.raises(Refusal, match="Reopen the case"):
        verdicts.withdraw(case.verdicts.first(), officer)

    cases.reopen(case, "An appeal", officer)
    assert (told(), Alert.objects.get().status) == ([], "investigating")
    assert any("warning. Admitted at interview." in event.text for event in case.events.all())


def test_an_inconclusive_case_teaches_nothing_and_leaves_the_queue(clinic, officer):
    verdicts.judge(clinic.snoop(), True, officer)
    cases.close(cases.open_from_alert(Alert.objects.get(), officer), officer, "inconclusive", "A shared login.")
    clinic.rank(("a", "nurse", "007", 1, 0.9), ("a", "nurse", "007", 2, 0.8))
    assert (told(), Alert.objects.get().status) == ([], "inconclusive")


def test_accesses_during_an_investigation_are_offered_and_never_lost(clinic, officer):
    case = clinic.case(officer)
    clinic.visit("nurse", "007", 9)
    clinic.rank(("a", "nurse", "007", 1, 0.9), ("a", "nurse", "007", 9, 0.9))
    assert evidence.unattached(case) == [Alert.objects.get()]
    cases.close(case, officer, "improper", "Admitted.")
    later = verdicts.judge(alerts.find().get(), False, officer)
    assert [look.day for look in later.looks.all()] == [march(9)]


def test_a_complaint_finds_against_nobody_by_accident(clinic, officer):
    clinic.snoop()
    case = cases.open_from_complaint("007", "My neighbour knew my results.", officer)
    assert evidence.users(case) == ["nurse"]
    assert evidence.attach(case, officer, user="clerk", patient="007") == 1
    with pytest.raises(Refusal, match="2 users"):
        cases.close(case, officer, "improper", "Somebody looked.")
    evidence.clear(case, [("clerk", "007")], "Billing", officer)
    cases.close(case, officer, "improper", "The nurse looked.")
    assert {(user, improper) for user, *_, improper in told()} == {("nurse", True), ("clerk", False)}
    assert (case.sanction, Alert.objects.get().status) == ("pending", "improper")

    with pytest.raises(Refusal, match="Unknown patient"):
        cases.open_from_complaint("0007", "Who looked?", officer)
    assert Case.objects.count() == 1
    with pytest.raises(Refusal, match="needs evidence"):
        cases.close(cases.open_from_complaint("QUIET", "Who looked?", officer), officer, "improper", "Nobody.")


def test_the_second_of_two_editors_is_warned(clinic, officer, colleague):
    case = clinic.case(officer)
    seen, note = case.revision, casefile.add_note(case, "First", officer)
    question = casefile.ask(case, "On duty?", "Ward manager", officer)
    cases.update(case, officer, seen, title="Mine", owner=colleague)
    casefile.add_note(case, "Corrected", officer, note)
    casefile.answer(question, "No", officer, seen=0)
    for attempt in (
        lambda: cases.update(case, colleague, seen, title="Theirs"),
        lambda: casefile.assess(case, colleague, seen, **FACTORS, decision="reportable"),
        lambda: cases.close(case, colleague, "proper", "Fine", revision=seen),
        lambda: casefile.add_note(case, "Also corrected", colleague, note),
        lambda: casefile.answer(question, "Yes", colleague, seen=0),
    ):
        with pytest.raises(EditConflict, match="olive"):
            attempt()
    assert case.events.last().text == "Title: Accesses by user nurse → Mine. Owner: olive → omar."


def test_nothing_in_a_case_can_be_deleted(clinic, officer):
    case = clinic.case(officer)
    note = casefile.add_note(case, "A note", officer)
    for attempt in (case.delete, note.delete, case.evidence.all().delete, case.events.all().delete):
        with pytest.raises(Refusal, match="never deleted"):
            attempt()


def test_a_linked_account_can_neither_see_nor_change_its_holders_case(clinic, officer):
    nora = accounts.add("nora", "officer", staff_user="nurse")
    other = cases.open_from_complaint("007", "Who looked?", nora, user="clerk")
    case = clinic.case(officer)
    for attempt in (
        lambda: cases.open_from_alert(Alert.objects.get(), nora),
        lambda: cases.open_from_complaint("P9", "My own record", nora),
        lambda: cases.update(case, nora, title="Nothing"),
        lambda: cases.update(case, officer, owner=nora),
        lambda: casefile.add_note(case, "It was fine", nora),
        lambda: evidence.clear(case, [("nurse", "007")], "Fine", nora),
        lambda: cases.close(case, nora, "proper", "Fine"),
        lambda: evidence.attach(other, nora, user="nurse"),
    ):
        with pytest.raises(OwnAffair):
            attempt()
    assert list(visible_cases(nora)) == [other]
    evidence.attach(other, officer, user="nurse")
    assert (other.owner, deadlines.due(clinic.store.settings, nora)) == (None, [])
