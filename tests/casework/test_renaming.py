"""A cross-reference that arrives after casework has named somebody by their login."""

from datetime import date

import polars as pl
import pytest
from clinic import march

from pryless import Workspace, reports
from pryless.casework import accounts, alerts, cases, evidence, exceptions, verdicts, watchlist
from pryless.casework.errors import OwnAffair


def cross_reference(clinic, user, patient="007"):
    clinic.load(f"login,user\nNURSE,{user}\n", "logins")
    clinic.rank(("b", user, patient, 1, 0.9), ("b", user, patient, 2, 0.8))


def queue():
    return [(alert.pk, alert.user, alert.status, alert.accesses) for alert in alerts.find("all")]


def test_a_judged_alert_is_not_raised_again(clinic):
    alert = clinic.snoop()
    verdicts.judge(alert, False, None)
    clinic.load("patient,aliases\nMRN7,007\n", "patients")
    cross_reference(clinic, "E1", "MRN7")
    assert queue() == [(alert.pk, "E1", "proper", 3)]
    assert verdicts.guidance().verdicts.select("user", "patient").unique().rows() == [("E1", "MRN7")]


def test_cases_exceptions_the_watch_list_and_linked_accounts_follow(clinic, officer):
    case = clinic.case(officer)
    exceptions.add(None, user="nurse", patient="P3", last=date(2030, 1, 1), reason="A study")
    watchlist.add("user", "nurse", "Warned", None)
    linked = accounts.add("nora", "officer", staff_user="nurse")
    cross_reference(clinic, "E1")
    assert queue() == [(case.alerts.get().pk, "E1", "investigating", 3)]
    assert evidence.users(case) == exceptions.frame()["user"].to_list() == watchlist.frame()["id"].to_list() == ["E1"]
    assert "user nurse to be user E1" in case.events.last().text
    linked.refresh_from_db()
    with pytest.raises(OwnAffair):
        cases.close(case, linked, "proper", "Nothing in it.")
    cases.close(case, officer, "improper", "Admitted.")
    assert alerts.find("all").get().status == "improper"


def test_a_corrected_cross_reference_leaves_nothing_on_the_wrong_person(clinic):
    alert = clinic.snoop()
    verdicts.judge(alert, True, None)
    cross_reference(clinic, "WRONG")
    cross_reference(clinic, "E1")
    assert queue() == [(alert.pk, "E1", "improper", 3)]
    assert not verdicts.earlier(user="WRONG")


def test_two_alerts_on_what_proves_one_look_become_the_decided_one(clinic):
    clinic.visit("E1", "007", 1)
    clinic.rank(("x", "E1", "007", 1, 0.95), ("a", "nurse", "007", 1, 0.9), ("a", "nurse", "007", 2, 0.8))
    judged = alerts.find(user="nurse").get()
    verdicts.judge(judged, True, None)
    cross_reference(clinic, "E1")
    assert queue() == [(judged.pk, "E1", "improper", 4)]


def test_a_login_still_finds_its_person(clinic):
    cross_reference(clinic, "E1")
    assert reports.history(clinic.store, "user", "nurse").table["user"].to_list() == ["E1"] * 5
    records = pl.DataFrame({"user": ["nurse"], "patient": ["P2"], "day": [march(2)], "improper": [True]})
    assert verdicts.import_verdicts(clinic.store, records).is_empty()
    assert verdicts.earlier(patient="P2").get().user == "E1"
    assert evidence.select("nurse", None, None, None).height == 5
    assert exceptions.add(None, user="nurse", last=date(2030, 1, 1), reason="A study").user == "E1"
    assert watchlist.add("user", "Nurse", "Warned", None).subject == "E1"
    assert accounts.add("nora", "officer", staff_user="nurse").staff_user == "E1"
    workspace = Workspace(clinic.store.path)
    workspace.watch_list.remove("user", "nurse")
    assert (watchlist.frame().height, workspace.verdicts.list(user="nurse")["user"].to_list()) == (0, ["E1"])
