import sqlite3
import tarfile
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest

from pryless import Refusal, Workspace
from pryless.casework.models import JudgedLook
from pryless.settings import LARGEST
from pryless.store.engine import DuckEngine


def flip_a_byte(path, place):
    data = bytearray(path.read_bytes())
    data[place] ^= 0xFF
    path.write_bytes(data)


def test_a_restore_brings_everything_back_and_moves_the_present_aside(pryless, workspace):
    accesses, alerts = workspace.accesses(), workspace.alerts()
    backup = pryless("backup").stdout.strip()
    Path("later.csv").write_text("time,user,patient\n2024-07-01,u,p\n")
    pryless("import", "later.csv")
    assert "in use" in pryless("restore", backup, status=2).stderr
    workspace.store.close()
    pryless("restore", backup)
    assert workspace.accesses().equals(accesses)
    assert workspace.alerts().equals(alerts)
    (aside,) = Path().glob("pryless-workspace.before-*")
    assert Workspace(aside).status()["accesses"] == len(accesses) + 1
    assert "already exists" in pryless("backup", backup, status=2).stderr


@pytest.mark.parametrize("member", ["manifest.db", "casework.sqlite3", "data/accesses", "the end"])
def test_a_damaged_backup_is_refused_before_anything_changes(pryless, workspace, member):
    backup = Path("original.tar")
    with tarfile.open(backup) as archive:
        place = next((m.offset_data + m.size // 2 for m in archive if m.name.startswith(member)), None)
    if place:
        flip_a_byte(backup, place)
    else:
        backup.write_bytes(backup.read_bytes()[: backup.stat().st_size // 2])
    before = sorted(Path().iterdir())
    assert "nothing was restored" in pryless("restore", backup, status=2).stderr
    assert sorted(Path().iterdir()) == before
    pryless("check")


@pytest.mark.parametrize("target", ["papers", "papers/thesis.txt", "."])
def test_a_restore_moves_nothing_aside_but_a_workspace(pryless, workspace, target):
    Path("papers").mkdir()
    Path("papers/thesis.txt").write_text("Mine")
    assert "isn't a workspace" in pryless("restore", "original.tar", "--workspace", target, status=2).stderr
    assert Path("papers/thesis.txt").read_text() == "Mine"


def test_a_restore_fills_an_empty_folder_and_replaces_a_workspace_without_its_manifest(pryless, workspace):
    Path("new").mkdir()
    Path("new.partial/killed").mkdir(parents=True)
    assert "What was there" not in pryless("restore", "original.tar", "--workspace", "new").stderr
    assert list(Path().glob("new*")) == [Path("new")]
    Path("new/manifest.db").unlink()
    assert "What was there" in pryless("restore", "original.tar", "--workspace", "new").stderr
    assert "no file" in pryless("restore", "absent.tar", "--workspace", "a/b", status=2).stderr
    assert not Path("a").exists()


def test_a_backup_that_has_nowhere_to_go_leaves_no_file_and_no_entry(pryless, workspace):
    before = (sorted(Path().iterdir()), workspace.check().trail_entries)
    for arguments in (["backups/"], ["backups/one.tar"], ["one.tar", "-o", "two.tar"]):
        pryless("backup", *arguments, status=2)
    assert (sorted(Path().iterdir()), workspace.check().trail_entries) == before


@pytest.mark.postgres
def test_a_backup_from_postgresql_comes_back_on_sqlite_and_says_how_to_return(pryless, workspace, postgres_server):
    pryless("database", "move", old := postgres_server.new_database())
    pryless("backup", "monday.tar")
    pryless("account", "add", "tuesday", "--role", "feed")
    alerts, latest = workspace.alerts(), workspace.check().latest_hash
    workspace.store.close()
    assert "database move" in pryless("restore", "monday.tar").stderr
    assert (workspace.settings.database, workspace.accounts.list().height) == ("", 0)
    assert "later casework" in pryless("database", "move", old, status=2).stderr
    pryless("backup", "sqlite.tar")
    assert "PostgreSQL" not in pryless("restore", "sqlite.tar", "--workspace", "elsewhere").stderr
    assert "is in PostgreSQL" in pryless("database", "move", postgres_server.new_database()).stderr
    assert workspace.alerts().equals(alerts)
    (aside,) = map(Workspace, Path().glob("pryless-workspace.before-*"))
    assert (aside.check(latest).problems, aside.accounts.list()["name"].to_list()) == ([], ["tuesday"])


def test_a_damaged_file_is_named_and_never_backed_up(pryless, workspace, hospital):
    latest = pryless("check").stdout.strip()
    pryless("check", "--expect", latest.upper())
    for mistyped in ("", latest[:-1]):
        assert "isn't a hash" in pryless("check", "--expect", mistyped, status=2).stderr
    (file,) = workspace.store.files("accesses")
    file.path.write_bytes(file.path.read_bytes()[:-9])
    commands = [["check"], ["backup"], ["analyze"], ["export", "accesses"], ["import", hospital / "accesses.csv"]]
    for command in commands:
        assert f"{file.path.name} is damaged" in pryless(*command, status=2).stderr


def test_check_finds_an_edited_trail(pryless, workspace):
    with closing(sqlite3.connect(workspace.path / "casework.sqlite3")) as database, database:
        database.execute("UPDATE casework_trailentry SET subject = 'nothing' WHERE number = 2")
    assert "Entry 2" in pryless("check", status=2).stderr


def test_prune_asks_first_and_spares_casework(pryless, workspace):
    times, entries = workspace.accesses()["time"], workspace.check().trail_entries
    cut, judged = times[len(times) // 2][:10], JudgedLook.objects.count()
    old = (times < cut).sum()
    assert f"there are {old:,} accesses" in pryless("prune", "--before", cut, input="n\n", status=2).stdout
    assert workspace.status()["accesses"] == len(times)

    pryless("prune", "--before", cut, input="y\n")
    kept = workspace.accesses()
    assert (len(kept), kept["time"].min()[:10], kept["risk"].null_count()) == (len(times) - old, cut, 0)
    workspace.prune(date(2100, 1, 1))
    assert {file.table for file in workspace.store.snapshot().files()} == {"staff", "patients"}
    assert len(list((workspace.path / "data").iterdir())) == 2
    assert JudgedLook.objects.count() == judged > 0
    assert workspace.check().trail_entries > entries


def test_the_longest_retention_prunes_nothing(pryless, workspace):
    workspace.configure(retention_days=LARGEST)
    assert "are 0 accesses" in pryless("prune").stdout


def test_too_little_memory_is_never_a_partial_result(workspace):
    with workspace.store.scratch() as folder, DuckEngine(1, folder) as engine:
        with pytest.raises(Refusal, match="memory_mb"):
            engine.frame("SELECT list(range) FROM range(9000000)")
        assert engine.frame("SELECT 1").item() == 1
