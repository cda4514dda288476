import asyncio
import shutil
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from clinic import FACTORS, Clinic
from django.apps import apps
from django.core.management import call_command
from django.db import connection

from pryless import casework
from pryless.casework import accounts, casefile, cases, database, tokens, trail
from pryless.casework.errors import Unavailable
from pryless.casework.models import Account
from pryless.errors import Refusal
from pryless.store import Store


def contents():
    models = apps.get_app_config("casework").get_models(include_auto_created=True)
    return {model.__name__: list(model._base_manager.order_by("pk").values()) for model in models}


@pytest.fixture
def worked(clinic, officer):
    case = clinic.case(officer)
    casefile.add_note(case, "Corrected", officer, casefile.add_note(case, "Zoë", officer))
    casefile.assess(case, officer, **FACTORS, decision="reportable")
    cases.close(case, officer, "improper", "Admitted.")
    tokens.issue(officer)
    return clinic


@pytest.fixture
def empty(tmp_path):
    store = Store(tmp_path / "empty")
    store.create()
    return store


def test_the_models_and_migrations_agree(clinic):
    call_command("makemigrations", "casework", check=True, dry_run=True, skip_checks=True, verbosity=0)
    assert {"axes_accessattempt", "django_session"} <= set(connection.introspection.table_names())


def test_workspaces_are_kept_apart_and_private(clinic, officer, empty):
    casework.activate(empty)
    assert not Account.objects.exists()
    assert {path.stat().st_mode & 0o777 for path in empty.path.iterdir() if path.is_file()} == {0o600}
    assert (empty.path / "secret.key").read_text() != (clinic.store.path / "secret.key").read_text()
    casework.activate(clinic.store)
    assert Account.objects.get() == officer


def test_casework_runs_in_a_notebooks_event_loop(clinic, officer):
    async def cell():
        casework.activate(clinic.store)
        return Account.objects.get()

    assert asyncio.run(cell()) == officer


@pytest.mark.slow
def test_several_processes_can_start_one_workspace_at_once(tmp_path):
    add = [sys.executable, "-m", "pryless", "--workspace", tmp_path / "new", "account", "add", "--role", "feed"]
    started = [subprocess.Popen([*add, f"feed{number}"]) for number in range(4)]
    assert [process.wait() for process in started] == [0] * 4
    casework.activate(Store(tmp_path / "new"))
    assert (Account.objects.count(), trail.verify().entries, trail.verify().problems) == (4, 4, [])


def open_snapshot(store, snapshot):
    shutil.copy(snapshot, store.path / "casework.sqlite3")
    casework.activate(store)


def test_a_snapshot_holds_everything(worked, empty, tmp_path):
    before = contents()
    casework.dump(worked.store, snapshot := tmp_path / "snapshot")
    assert snapshot.stat().st_mode & 0o777 == 0o600
    open_snapshot(empty, snapshot)
    assert contents() == before
    accounts.add("next", "admin")  # the numbering goes on from the copied rows
    assert trail.verify().problems == []


@pytest.mark.slow
def test_a_snapshot_taken_during_writes_is_of_one_instant(clinic, empty, tmp_path):
    def write():
        for number in range(60):
            accounts.add(f"feed{number}", "feed")
        connection.close()

    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(write)
        while not Account.objects.exists():
            assert not writing.done() or writing.exception() is None
        casework.dump(clinic.store, tmp_path / "snapshot")
    open_snapshot(empty, tmp_path / "snapshot")
    assert Account.objects.count() == trail.find(action="account added").count() > 0
    assert trail.verify().problems == []


def test_a_damaged_missing_or_newer_database_is_refused_in_one_line(clinic_template, tmp_path):
    workspace, snapshot = clinic_template
    copy = Clinic(shutil.copytree(workspace, tmp_path / "copy", ignore=shutil.ignore_patterns("casework.*")))
    with closing(sqlite3.connect(shutil.copy(snapshot, copy.store.path))) as newer, newer:
        newer.execute("INSERT INTO django_migrations VALUES (999, 'casework', '9999_later', '2030-01-01')")
    assert "newer pryless" in copy.run("account", "list").stderr
    connection.close()
    (copy.store.path / "casework.sqlite3").write_text("not a database" * 100)
    result = copy.run("account", "list")
    assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
    assert "restore a backup" in result.stderr
    (copy.store.path / "casework.sqlite3").unlink()
    assert "is missing" in copy.run("account", "list").stderr


@pytest.mark.postgres
def test_a_bad_url_or_a_missing_driver_or_server_changes_nothing(empty, tmp_path, monkeypatch):
    absent = f"postgresql://who:hunter2@/casework?host={tmp_path}"
    for url, said in [
        ("mysql://x/y", "isn't a PostgreSQL URL"),
        ("postgresql://", "doesn't name"),
        (absent, "Start the"),
    ]:
        result = Clinic(empty.path).run("database", "move", url)
        assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
        assert said in result.stderr and "hunter2" not in result.stderr
    monkeypatch.setattr(database, "find_spec", lambda name: None)
    with pytest.raises(Refusal, match=r"pip install .*\[postgres\]"):
        casework.move(empty, absent)
    assert (empty.settings.database, trail.verify().entries) == ("", 0)


@pytest.mark.postgres
def test_moving_there_and_back_keeps_everything(worked, postgres_server):
    def but_for_the_trail():
        return {name: rows for name, rows in contents().items() if name not in ("Head", "TrailEntry")}

    before, latest = but_for_the_trail(), trail.verify().latest_hash
    url = postgres_server.new_database()
    for target, vendor in [(url, "postgresql"), (f"{url}&application_name=same", "postgresql"), ("sqlite", "sqlite")]:
        assert worked.run("database", "move", target).exit_code == 0
        assert (connection.vendor, but_for_the_trail()) == (vendor, before)
        trail.record(None, "view")
        assert trail.verify(latest).problems == []


@pytest.mark.postgres
def test_a_move_overwrites_no_other_casework_and_strands_no_writer(worked, empty, postgres_server):
    casework.move(empty, taken := postgres_server.new_database())
    with pytest.raises(Refusal, match="other or later casework"):
        casework.move(worked.store, taken)
    left = worked.store.settings.database or worked.store.path / database.SQLITE_FILE
    casework.move(worked.store, url := postgres_server.new_database())
    database.connect("default", left)  # as a server that hasn't noticed yet
    with pytest.raises(Unavailable, match="has moved"):
        trail.record(None, "view")

    worked.configure(database=url.replace("/casework", "/renamed"))
    assert worked.run("account", "list").exit_code == 2
    worked.configure(database=(blank := postgres_server.new_database()))
    assert "no longer holds" in worked.run("account", "list").stderr
    assert worked.run("database", "repoint", blank).exit_code == 2
    assert worked.run("database", "repoint", url).exit_code == 0
    assert "olive" in worked.run("account", "list").stdout


@pytest.mark.postgres
def test_the_server_going_away_is_one_line_and_work_resumes(empty, postgres_server):
    casework.move(empty, postgres_server.new_database())
    try:
        with pytest.raises(Unavailable, match="Start the PostgreSQL server"), trail.writing():
            accounts.add("half", "feed")
            postgres_server.stop()
        result = Clinic(empty.path).run("account", "add", "ann", "--role", "feed")
        assert (result.exit_code, result.stderr.count("\n")) == (2, 1)
        advice = Clinic(empty.path).run("check").stderr
        assert "Start the PostgreSQL server" in advice and "restore" not in advice
    finally:
        postgres_server.start()
    accounts.add("ann", "feed")
    postgres_server.stop()
    postgres_server.start()
    with pytest.raises(Unavailable):
        Account.objects.count()
    casework.activate(empty)  # a background thread has no request to renew its connection
    assert (Account.objects.get().username, trail.verify().problems) == ("ann", [])
