import gzip
import os
import sys
from contextlib import closing

import pytest
from live import eventually, patients

from pryless import intake
from pryless.errors import Refusal
from pryless.intake import Services, folder
from pryless.intake.ledger import Ledger


def table(*patients):
    return "time,user,patient\n" + "".join(f"2024-06-30 09:00:00,u1,{patient}\n" for patient in patients)


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


@pytest.fixture
def look(workspace, inbox):
    """Looks at the folder once, and gives the patients stored."""
    with closing(Ledger(workspace.store)) as ledger:
        watcher = folder.Folder(workspace, ledger, inbox)

        def look():
            while watcher.import_some():
                pass
            return patients(workspace.store)

        yield look


def test_files_are_imported_once_and_left_as_they_are(workspace, inbox, look):
    (inbox / "2024").mkdir()
    (inbox / "2024" / "a.csv.gz").write_bytes(gzip.compress(table(1, 2).encode()))
    (inbox / "b.csv").write_text(table(2, 3))
    assert look() == ["1", "2", "3"]
    version = workspace.store.version
    with closing(Ledger(workspace.store)) as ledger:
        folder.Folder(workspace, ledger, inbox).import_some()
    assert (look(), workspace.store.version) == (["1", "2", "3"], version)
    (inbox / "b.csv").write_text(table(2, 3, 4))
    assert look() == ["1", "2", "3", "4"]
    assert (inbox / "b.csv").read_text() == table(2, 3, 4)


def test_a_file_must_stay_unchanged_for_a_while(inbox, look, monkeypatch):
    monkeypatch.setattr(folder, "SETTLE_S", 5)
    for now, rows, stored in ((0, [1], []), (4, [1, 2], []), (8, None, []), (10, None, ["1", "2"])):
        monkeypatch.setattr(folder, "monotonic", lambda now=now: now)
        if rows:
            (inbox / "a.csv").write_text(table(*rows))
        assert look() == stored


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says who is writing")
def test_a_file_that_is_still_open_for_writing_waits(inbox, look):
    with (inbox / "a.csv").open("w") as file:
        print(table(1), end="", file=file, flush=True)
        assert look() == []
    assert look() == ["1"]


def test_a_table_that_stops_in_mid_line_waits_longer(inbox, look, monkeypatch):
    (inbox / "a.csv").write_text(table(1234)[:-3])
    assert look() == []
    (inbox / "a.csv").write_text(table(1234)[:-1])
    monkeypatch.setattr(folder, "MID_LINE_S", 0)
    assert look() == ["1234"]


def test_drafts_links_and_pipes_are_passed_over(workspace, inbox, look, tmp_path):
    for name in (".a.csv", "a.csv.part", "A.TMP", "~$a.xlsx", "a.csv.sha256", "../outside.csv"):
        (inbox / name).write_text(table(1))
    (inbox / "link.csv").symlink_to(tmp_path / "outside.csv")
    (inbox / "empty.csv").touch()
    os.mkfifo(inbox / "pipe.csv")
    assert (look(), intake.trouble(workspace.store)) == ([], [])
    (inbox / "a.csv.part").rename(inbox / "a.csv")
    assert look() == ["1"]


def test_a_refused_file_is_reported_until_it_is_mended_or_removed(workspace, inbox, look):
    for name, text in (
        ("a.csv", table(1)),
        ("bad.csv", "when,what\n1,2\n"),
        ("worse.csv", "\0\1\n"),
        ("z.csv", table(2)),
    ):
        (inbox / name).write_text(text)
    assert look() == ["1", "2"]
    bad, worse = intake.trouble(workspace.store)
    assert "bad.csv" in bad and "Options are for `pryless import`" in bad and "worse.csv" in worse
    (inbox / "bad.csv").write_text(table(3))
    (inbox / "worse.csv").unlink()
    assert (look(), intake.trouble(workspace.store)) == (["1", "2", "3"], [])


def test_context_is_known_by_its_folder_or_whole_name(workspace, inbox, look):
    (inbox / "patients").mkdir()
    (inbox / "patients" / "june.csv").write_text("patient,surname\n7,Okidez\n")
    (inbox / "Staff_2024-06-30T0200 (1).csv").write_text("user,role\nu1,Nurse\n")
    (inbox / "patients_opened.csv").write_text(table(7))
    assert look() == ["7"]
    found = workspace.store.query("SELECT role, patients.surname FROM staff, patients")
    assert found.rows() == [("Nurse", "Okidez")]


def test_a_folder_that_goes_away_is_reported_and_picked_up_again(workspace, inbox):
    with Services(workspace, watch=inbox):
        inbox.rmdir()
        assert str(inbox) in eventually(lambda: intake.trouble(workspace.store))[0]
        inbox.mkdir()
        (inbox / "a.csv").write_text(table(1))
        eventually(lambda: patients(workspace.store) == ["1"] and not intake.trouble(workspace.store))


def test_the_folder_must_exist_and_be_apart_from_the_workspace(workspace, tmp_path):
    for path in (tmp_path / "missing", tmp_path, workspace.store.path):
        with pytest.raises(Refusal, match="--watch"), Services(workspace, watch=path):
            pass
