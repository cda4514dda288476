"""Checking, backing up, restoring and pruning a workspace.

A backup is a tar file: the manifest, the files that it lists, a SQLite copy of casework, and their checksums.
"""

import json
import logging
import re
import sqlite3
import tarfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import BinaryIO

from pryless import casework
from pryless.casework import trail
from pryless.casework.database import SECRET_FILE, SQLITE_FILE
from pryless.errors import Refusal
from pryless.output import opened
from pryless.progress import Progress
from pryless.store import Store, disk, manifest, upkeep
from pryless.store.manifest import DATA, MANIFEST
from pryless.store.times import day_of

log = logging.getLogger(__name__)

_CHECKSUMS = "checksums.json"
_POSTGRESQL = "postgresql"


@dataclass(frozen=True)
class Checked:
    files: int
    trail_entries: int
    latest_hash: str
    problems: list[str]


def check(store: Store, expected_hash: str | None, progress: Progress) -> Checked:
    if expected_hash is not None and not re.fullmatch(r"\s*[0-9a-fA-F]{64}\s*", expected_hash):
        raise Refusal("That isn't a hash of the trail. Give all 64 characters that an earlier check printed.")
    with store.reading() as snapshot:
        problems = [problem for name in (MANIFEST, SQLITE_FILE) for problem in _damage(store.path / name)]
        files = snapshot.files()
        for index, file in enumerate(files):
            progress("Checking files", index / len(files))
            problems += filter(None, [file.fault()])
    try:
        casework.activate(store)
        verified = trail.verify(expected_hash)
    except Refusal as refusal:
        return Checked(len(files), 0, "", [*problems, f"The trail can't be read. {refusal}"])
    return Checked(len(files), verified.entries, verified.latest_hash, problems + verified.problems)


def _damage(database: Path) -> list[str]:
    if not database.exists():
        return []
    try:
        with closing(sqlite3.connect(database, timeout=60)) as connection:
            (found,) = connection.execute("PRAGMA integrity_check(1)").fetchone()
    except sqlite3.DatabaseError as error:
        found = str(error)
    return [] if found == "ok" else [f"{database} is damaged: {found}."]


def backup(store: Store, path: Path, progress: Progress) -> None:
    if path.exists():
        raise Refusal(f"{path} already exists. Choose another name, so that no earlier backup is lost.")
    if not path.parent.is_dir():
        raise Refusal(f"There is no folder {path.parent}. Make it, or choose another.")
    casework.activate(store)
    with _drafting(path.with_name("pryless-backup.partial")) as folder:
        trail.record(None, "backup", path.name, database=_POSTGRESQL if store.settings.database else None)
        with opened(draft := folder / path.name) as file:
            _pack(store, file, progress)
        disk.flush(draft)
        draft.rename(path)
    disk.flush(path.parent)


def _pack(store: Store, file: BinaryIO, progress: Progress) -> None:
    with store.scratch() as folder:
        # Casework first: then every access that it speaks of is in the store's snapshot too.
        casework.dump(store, folder / SQLITE_FILE)
        with store.reading() as snapshot, tarfile.open(fileobj=file, mode="w") as archive:
            manifest.refuse_if_damaged(snapshot.files())
            # The copy of casework is SQLite, and the URL may hold a password.
            settings = {name: value for name, value in snapshot.note("settings", {}).items() if name != "database"}
            manifest.create(folder, folder)
            manifest.commit(folder, snapshot.files(), [], {**snapshot.notes, "settings": json.dumps(settings)})
            (folder / _CHECKSUMS).write_text(json.dumps(_checksums(folder)))
            members = {name: folder / name for name in (_CHECKSUMS, MANIFEST, SQLITE_FILE)}
            members |= {f"{DATA}/{stored.path.name}": stored.path for stored in snapshot.files()}
            for index, (name, member) in enumerate(members.items()):
                progress("Writing the backup", index / len(members))
                archive.add(member, name)


def _checksums(folder: Path) -> dict[str, str]:
    """The manifest holds those of the other files."""
    return {name: disk.checksum(folder / name) for name in (MANIFEST, SQLITE_FILE)}


def restore(store: Store, path: Path, progress: Progress) -> Path | None:
    target = store.path.resolve()
    if not path.is_file():
        raise Refusal(f"There is no file {path}, so nothing was restored. Name a file that `pryless backup` wrote.")
    occupied = _occupied(target)
    if store.exists() and store.in_use():
        raise Refusal(f"{store.path} is in use. Stop `pryless serve` and any other command first.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with _drafting(target.with_name(f"{target.name}.partial")) as folder:
        draft = Store(folder / "workspace")
        progress("Unpacking", 0.0)
        _unpack(path, draft.path)
        if problems := check(draft, None, progress).problems:
            raise Refusal(f"{path} is damaged, so nothing was restored. {problems[0]}")
        was_on_postgresql = _POSTGRESQL in trail.find(action="backup").latest("number").detail
        trail.record(None, "restore", path.name)
        casework.database.disconnect("default")
        aside = target.with_name(f"{target.name}.before-{time.strftime('%Y-%m-%d-%H%M%S')}")
        if occupied:
            target.rename(aside)
        draft.path.rename(target)
        disk.flush(target.parent)
    casework.activate(store)
    if was_on_postgresql:
        log.warning(
            "This backup was made with casework in PostgreSQL. That database is untouched, and the restored workspace "
            "uses SQLite. To go back, create a new, empty database and run `pryless database move URL`."
        )
    return aside if occupied else None


def _occupied(target: Path) -> bool:
    """Whether there is a workspace to move aside, even a damaged one. Nothing else is ever moved."""
    if target.is_mount():
        raise Refusal(f"{target} is a mount point, which can't be moved aside. Restore into a new folder inside it.")
    if (target / MANIFEST).exists() or all((target / name).exists() for name in (SECRET_FILE, DATA)):
        return True
    if target.is_file() or any(target.glob("*")):
        raise Refusal(f"{target} holds other files and isn't a workspace. Name a new or empty folder.")
    return False


@contextmanager
def _drafting(drafts: Path) -> Iterator[Path]:
    """A private folder within `drafts`. What a killed command left there holds patient data, so it goes first."""
    drafts.mkdir(0o700, exist_ok=True)
    disk.remove_abandoned(drafts)
    try:
        with disk.scratch_folder(drafts) as folder:
            yield folder
    finally:
        with suppress(OSError):  # another command is using it
            drafts.rmdir()


def _unpack(path: Path, folder: Path) -> None:
    (folder / DATA).mkdir(0o700, parents=True)
    folder.chmod(0o700)
    try:
        with tarfile.open(path, "r:") as archive:
            archive.extractall(folder, filter="data")
        whole = json.loads((folder / _CHECKSUMS).read_bytes()) == _checksums(folder)
    except (tarfile.TarError, FileNotFoundError, ValueError):
        whole = False
    if not whole:
        raise Refusal(f"{path} is damaged or not a backup, so nothing was restored. Try another.")
    (folder / _CHECKSUMS).unlink()
    for member in folder.rglob("*"):
        member.chmod(0o700 if member.is_dir() else 0o600)
        disk.flush(member)


def prune(store: Store, before: date, dry_run: bool) -> dict[str, int]:
    counts = upkeep.expired(store, day_of(before))
    if dry_run:
        return counts
    if any(counts.values()):
        casework.activate(store)
        trail.record(None, "prune", before=before, rows=counts)
        upkeep.prune(store, day_of(before))
    store.sweep(wait=True)
    return counts
