"""The watched folder. Its files are only read, never moved or deleted, and each is imported again when it changes."""

import fcntl
import logging
import os
import re
import signal
import sys
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from time import monotonic

from pryless.errors import Refusal
from pryless.intake import health
from pryless.intake.grouping import reason_for, refused
from pryless.intake.ledger import Ledger
from pryless.readers import sources_of
from pryless.settings import Settings
from pryless.workspace import Workspace

SETTLE_S = 1.5
MID_LINE_S = 15.0
"""A table that stops in the middle of a line may end in half an ID, which would name the wrong person."""
_CONTEXT = ("logins", "staff", "patients", "encounters")
_TABLES = ("", ".csv", ".tsv", ".txt", ".tab", ".psv", ".dat", ".log")
_UNFINISHED = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".swp", ".lock", "~")
_COMPANIONS = (".md5", ".sha1", ".sha256", ".done", ".ok", "thumbs.db", "desktop.ini")
_GROUP_FILES = 200
_FILES_A_SECOND = 5000  # a fuller folder is looked at less often, so that watching it stays cheap
_FEED = "watched folder"
_NO_OPTIONS = (
    " Options are for `pryless import`. Here, change the export, and put context in a subfolder named "
    "staff, patients, encounters or logins."
)

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _File:
    path: Path
    size: int
    changed_ns: int


class Folder:
    def __init__(self, workspace: Workspace, ledger: Ledger, path: Path) -> None:
        self._workspace, self._ledger, self._path = workspace, ledger, path.resolve()
        own = workspace.store.path.resolve()
        if not self._path.is_dir():
            raise Refusal(f"{path} is not a folder. Create it, or give --watch another.")
        if own.is_relative_to(self._path) or self._path.is_relative_to(own):
            raise Refusal(f"{path} overlaps the workspace. Give --watch a folder of its own.")
        self._tried_under: Settings | None = None
        self._next_look = 0.0
        self._ready: deque[tuple[str, list[_File]]] = deque()
        self._done: dict[Path, _File] = {}
        self._first_seen: dict[_File, float] = {}

    def import_some(self) -> bool:
        """Imports one group of complete files, and says whether more are waiting."""
        if not self._ready and monotonic() >= self._next_look:
            self._look()
        if self._ready:
            kind, group = self._ready.popleft()
            for (file,), error in refused([file for file in group if _is_unchanged(file)], partial(self._commit, kind)):
                log.warning("A file in the watched folder was not imported. `pryless feeds` says why.")
                reason = reason_for(error)
                if re.search("--(as|map|time-format|encoding)", reason):
                    reason += _NO_OPTIONS
                self._remember([file], reason if file.path.name in reason else f"{file.path}: {reason}")
        return bool(self._ready)

    def _look(self) -> None:
        if (settings := self._workspace.store.settings) != self._tried_under:
            self._recall()
            self._tried_under = settings
        present, now = list(_files_in(self._path)), monotonic()
        self._next_look = now + len(present) // _FILES_A_SECOND
        self._forget(self._done.keys() - {file.path for file in present})
        new = [file for file in present if self._done.get(file.path) != file]
        self._first_seen = {file: self._first_seen.get(file, now) for file in new}
        ready = [file for file in new if _is_complete(file, now - self._first_seen[file])]
        ready.sort(key=lambda file: (file.changed_ns, file.path))
        # Context comes first, so that it is there when the accesses are scored, and in order, as the later file wins.
        self._ready += [(kind, [file]) for kind in _CONTEXT for file in ready if self._kind(file) == kind]
        logs = [file for file in ready if self._kind(file) == "accesses"]
        self._ready += [("accesses", logs[at : at + _GROUP_FILES]) for at in range(0, len(logs), _GROUP_FILES)]

    def _kind(self, file: _File) -> str:
        """Named by the subfolder or the file, whose name has no other word: `staff-2024-06.csv`, not `staff-looks`."""
        stem = file.path.relative_to(self._path).parts[0].partition(".")[0].lower()
        name = " ".join(re.findall(r"[^\W\d_]{2,}", stem))
        return name if name in _CONTEXT else "accesses"

    def _commit(self, kind: str, files: Sequence[_File]) -> None:
        notes = health.heard(self._workspace.store, [_FEED] if kind == "accesses" else [])
        # Each is opened on its own, so that what it means never depends on the files that share its commit.
        sources = [source for file in files for source in sources_of([file.path])]
        imported = self._workspace.import_files(sources, kind=kind, notes=notes, by=_FEED)
        log.info("Watched folder: %d added to %s, %d set aside.", imported.added, kind, imported.set_aside)
        self._remember(files, None)

    def _recall(self) -> None:
        """Refused files are left out, so that they are tried again."""
        with self._ledger.open() as database:
            database.execute("DELETE FROM files WHERE refusal IS NOT NULL")
            rows = database.execute("SELECT path, size, changed_ns FROM files").fetchall()
        files = (_File(Path(os.fsdecode(path)), size, changed_ns) for path, size, changed_ns in rows)
        self._done = {file.path: file for file in files}

    def _remember(self, files: Sequence[_File], refusal: str | None) -> None:
        refusal = refusal and refusal.encode(errors="replace").decode()
        rows = [(os.fsencode(file.path), file.size, file.changed_ns, refusal) for file in files]
        with self._ledger.open() as database:
            database.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", rows)
        self._done |= {file.path: file for file in files}

    def _forget(self, paths: set[Path]) -> None:
        with self._ledger.open() as database:
            database.executemany("DELETE FROM files WHERE path = ?", [(os.fsencode(path),) for path in paths])
        for path in paths:
            del self._done[path]


def _files_in(folder: Path) -> Iterator[_File]:
    """Links are not followed: whoever can write here must not get the server to read elsewhere."""
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name.lower()
            if name.startswith((".", "~$")) or name.endswith(_UNFINISHED + _COMPANIONS) or name == "lost+found":
                continue
            with suppress(FileNotFoundError):
                if not entry.is_symlink() and not os.access(entry, os.R_OK):
                    # It will be refused by name, and will count as changed once it can be read.
                    yield _File(Path(entry), 0, entry.stat().st_mtime_ns)
                elif entry.is_dir(follow_symlinks=False):
                    yield from _files_in(Path(entry))
                elif entry.is_file(follow_symlinks=False) and (facts := entry.stat()).st_size:
                    yield _File(Path(entry), facts.st_size, facts.st_mtime_ns)


def _is_unchanged(file: _File) -> bool:
    try:
        return file.path.stat().st_mtime_ns == file.changed_ns
    except FileNotFoundError:
        return False


def _is_complete(file: _File, still_s: float) -> bool:
    if still_s < SETTLE_S:
        return False
    try:
        with file.path.open("rb") as stream:
            if _is_being_written(stream.fileno()):
                return False
            stream.seek(file.size - 1)
            mid_line = file.path.suffix.lower() in _TABLES and stream.read(1) not in b"\n\r\0>"
    except OSError:
        return file.path.exists()  # the import will say what is wrong with it
    return not mid_line or still_s >= MID_LINE_S


def _is_being_written(handle: int) -> bool:
    """Linux grants a read lease only on a file that nobody has open for writing. It tells only the file's owner."""
    if sys.platform == "linux":
        try:
            fcntl.fcntl(handle, fcntl.F_SETSIG, signal.SIGURG)  # the usual signal for a broken lease would kill us
            fcntl.fcntl(handle, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            fcntl.fcntl(handle, fcntl.F_SETLEASE, fcntl.F_UNLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
    return False
