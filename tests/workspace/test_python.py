"""`Workspace` does what the commands do, with no Django in sight."""

import subprocess
import sys
from datetime import date, datetime

import pytest

from pryless import Refusal, Workspace, triage
from pryless.casework import exceptions


def test_accounts_go_to_their_own_workspace(tmp_path, caplog):
    first, second = Workspace(tmp_path / "first").accounts, Workspace(tmp_path / "second").accounts
    first.add("ehr", "feed")
    second.add("ann", "viewer", staff_user="unheard-of")
    assert "Check the ID" in caplog.text
    token = first.token("ehr", "Ward feed")
    second.disable("ann")
    assert first.tokens().select("account", "starts_with", "label").rows() == [("ehr", token[:10], "Ward feed")]
    assert second.list().rows() == [("ann", "viewer", "disabled", "unheard-of", None)]
    assert (first.revoke("ehr"), first.tokens().height) == (1, 0)


def test_verdicts_exceptions_and_the_watch_list_move_the_queue(workspace):
    alert = workspace.alerts("open").row(0, named=True)
    number = workspace.exceptions.add("A study", "2100-01-01", user=alert["user"])
    assert alert["id"] not in workspace.alerts("open")["id"]
    assert workspace.exceptions.list().select("number", "until").rows() == [(number, date(2100, 1, 1))]
    workspace.exceptions.end(number)
    workspace.watch_list.add("user", alert["user"], "A complaint")
    assert workspace.alerts("open").filter(id=alert["id"])["risk"].item() > alert["risk"]
    workspace.watch_list.remove("user", alert["user"])
    assert workspace.watch_list.list().is_empty()

    number = workspace.judge(alert["id"], "proper", "On call")
    assert workspace.verdicts.list().select("number", "verdict", "note").row(0) == (number, "proper", "On call")
    assert workspace.verdicts.precision().select("alerts_judged", "improper").sum().row(0) == (2, 1)
    assert workspace.verdicts.withdraw(number) == 1
    assert alert["id"] in workspace.alerts("open")["id"]
    for wrong in [("twelve", "proper"), (10**30, "proper"), (alert["id"], "fine")]:
        with pytest.raises(Refusal):
            workspace.judge(*wrong)


def test_reports_the_trail_and_the_digest(workspace, tmp_path):
    day = date.fromisoformat(workspace.status()["last"])
    signed = workspace.sign_off(day, day, "Nothing found")
    assert workspace.report("review", first=day, last=day).table["accesses"].to_list() == [signed.accesses]
    workspace.report("breaches", 2024).write(str(tmp_path / "breaches.html"))
    assert "Breach log for 2024" in (tmp_path / "breaches.html").read_text()
    for wrong in [("case", 1), ("patient",), ("review", "1"), ("ward", "1")]:
        with pytest.raises(Refusal):
            workspace.report(*wrong)
    assert workspace.trail(search="Nothing found")["action"].to_list() == ["review signed off", "export"]
    assert f"Open alerts: {workspace.status()['open_alerts']}\n" in workspace.digest(dry_run=True)


def test_days_and_ids_may_be_given_as_a_notebook_has_them(workspace):
    last = workspace.status()["last"]
    by_text = workspace.accesses(first=last)
    assert set(by_text["time"].str.head(10)) == {last}
    assert workspace.accesses(first=datetime.fromisoformat(f"{last} 23:59")).equals(by_text)
    assert workspace.report("review", first=last, last=last).table["accesses"].item() == by_text.height
    workspace.watch_list.add("patient", 417, "In the news")
    assert workspace.watch_list.list()["id"].to_list() == ["417"]
    with pytest.raises(Refusal, match="isn't a day"):
        workspace.accesses(last="06/07/2024")
    with pytest.raises(Refusal, match="no kind of profile 'users'"):
        workspace.profiles("users")


def test_new_context_or_settings_make_the_analysis_due(workspace, tmp_path):
    assert workspace.status()["analysed"]
    workspace.configure(neighbors=9)
    assert not workspace.status()["analysed"]
    workspace.configure(neighbors=5)
    (tmp_path / "staff.csv").write_text("user,role\nnewcomer,Nurse\n")
    workspace.import_files(tmp_path / "staff.csv", "staff")
    assert not workspace.status()["analysed"]


def test_an_exception_added_during_an_analysis_counts(workspace, monkeypatch):
    user, analyze = workspace.alerts("open")["user"][0], triage.analyze

    def interrupted(*arguments):
        exceptions.add(None, reason="A study", last=date(2100, 1, 1), user=user)
        return analyze(*arguments)

    monkeypatch.setattr(triage, "analyze", interrupted)
    workspace.analyze()
    assert user not in workspace.alerts("open")["user"]


def test_a_small_command_loads_no_reader_kernel_engine_or_migration(tmp_path):
    Workspace(tmp_path / "new").init()
    program = "import sys, pryless; pryless.Workspace('new').accounts.add('ehr', 'feed'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True).split()
    assert not {"numba", "scipy", "duckdb", "pryless.readers", "django.db.migrations.executor"} & set(loaded)
