"""Everything that runs beside the pages: the receivers, live scoring and compaction."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self

from pryless.errors import Refusal, Unavailable
from pryless.intake.folder import Folder
from pryless.intake.grouping import reason_for
from pryless.intake.ledger import Ledger
from pryless.intake.receiver import Receiver, Syslog
from pryless.intake.spool import Spool
from pryless.workspace import Workspace

POLL_S = 0.1
FOLDER_POLL_S = 0.5
SPOOL_POLL_S = 0.2  # each import leaves a file, so a steady trickle is gathered for a moment
COMPACT_S = 5.0
RETRY_S = 1.0
_LONGEST_RETRY_S = 60
_LAST_IMPORT_S = 10

log = logging.getLogger(__name__)


class Services:
    """A context manager. On the way out it takes in what has been sent, and finishes the work in hand."""

    def __init__(self, workspace: Workspace, watch: Path | None = None, syslog: Syslog | None = None) -> None:
        self._workspace, self._watch, self._syslog = workspace, watch, syslog
        self._stop = threading.Event()
        self._running = ExitStack()
        self._scored: object = None
        self.syslog_port: int | None = None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            try:
                stack.enter_context(self._workspace.store.lock("intake", wait=False))
            except BlockingIOError:
                raise Refusal(f"Another server is running on {self._workspace.store.path}. Stop it first.") from None
            self._ledger = stack.enter_context(closing(Ledger(self._workspace.store)))
            with self._ledger.open() as database:
                database.execute("DELETE FROM failures")
                database.execute("DELETE FROM files WHERE refusal IS NOT NULL")
            spool = Spool(self._workspace, self._ledger)
            jobs: dict[str, tuple[Callable[[], object], float]] = {
                "Importing from syslog": (spool.import_some, SPOOL_POLL_S),
                "Live scoring": (self._score, POLL_S),
                "Compaction": (self._workspace.compact, COMPACT_S),
            }
            if self._watch:
                jobs["Watching the folder"] = (
                    Folder(self._workspace, self._ledger, self._watch).import_some,
                    FOLDER_POLL_S,
                )
            stack.callback(self._import_the_rest, spool)
            for work, job in jobs.items():
                thread = threading.Thread(target=self._repeat, args=[work, *job], name=work)
                thread.start()
                stack.callback(thread.join)
            stack.callback(self._stop.set)
            if self._syslog:
                self.syslog_port = stack.enter_context(closing(Receiver(self._syslog, spool))).port
                log.info("Receiving syslog on %s port %d.", self._syslog.host, self.syslog_port)
            self._running = stack.pop_all()
        return self

    def __exit__(self, *error: object) -> None:
        self._running.close()

    def _score(self) -> None:
        """Follows the store rather than the receivers, so that it also sees what other processes import."""
        from pryless import triage

        store = self._workspace.store
        newest = store.note("next_access")
        # The first analysis is a full one, which the server runs in a process of its own.
        if newest != self._scored and triage.scored_through(store) >= 0:
            self._workspace.update()
            self._scored = newest

    def _repeat(self, work: str, step: Callable[[], object], pause_s: float) -> None:
        """A step that returns true has more to do at once. One that fails is tried again, ever less often."""
        from django.db import connections

        wait_s, failures = 0.0, 0
        while not self._stop.wait(wait_s):
            try:
                wait_s = 0 if step() else pause_s
                if failures:
                    self._report(work, None)
                failures = 0
            except Exception as error:
                if not failures:
                    log.exception("%s failed.", work)
                wait_s, failures = min(RETRY_S * 2 ** min(failures, 10), _LONGEST_RETRY_S), failures + 1
                self._report(
                    work, f"{error.filename}: {error.strerror}." if isinstance(error, OSError) else reason_for(error)
                )
                connections.close_all()
        connections.close_all()

    def _report(self, work: str, reason: str | None) -> None:
        with suppress(Unavailable), self._ledger.open() as database:
            database.execute("DELETE FROM failures WHERE work = ?", [work])
            if reason:
                database.execute("INSERT INTO failures VALUES (?, ?)", [work, reason])

    @staticmethod
    def _import_the_rest(spool: Spool) -> None:
        deadline, waiting = time.monotonic() + _LAST_IMPORT_S, True
        with suppress(Unavailable, OSError):
            while waiting and time.monotonic() < deadline:
                waiting = spool.import_some()
        if waiting:
            log.warning("Some syslog messages are kept, and will be imported when the server next starts.")
