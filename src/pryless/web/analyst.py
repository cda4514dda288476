"""Keeps the analysis and the ranking up to date, outside the request threads."""

import logging
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from django.db import connections

from pryless import triage
from pryless.casework import alerts, digest
from pryless.errors import Refusal
from pryless.store import Store
from pryless.web.cache import Cache
from pryless.web.job import Job

_TICK_S = 2
_RETRY_S = 300
_REST = 20  # times as long as the last analysis took
_RANKING, _ANALYSIS = "Re-ranking", "The analysis"

log = logging.getLogger(__name__)


class Analyst:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._stop, self._rerank, self._asked = threading.Event(), threading.Event(), threading.Event()
        self._failures: dict[str, str] = {}
        self._last_run, self._took_s = 0.0, 3.0
        self.job: Job | None = None
        self._evaluator, self._evaluating = ThreadPoolExecutor(1, "evaluation"), threading.Lock()
        self._evaluation: tuple[Hashable, Job] | None = None

    @contextmanager
    def running(self, warm: Callable[[threading.Event], None]) -> Iterator[None]:
        """`warm` is called at the start and after new profiles or settings, with an event that tells it to stop."""
        keep_warm = partial(
            Cache(self._store, size=1), "pages", partial(warm, self._stop), "profiles", "staff", "patients"
        )
        self.rerank()  # the last server may have been killed between a verdict and its re-ranking
        work = [
            (_RANKING, self._rerank, self._keep_ranked),
            (_ANALYSIS, self._asked, self._keep_analysed),
            ("Preparing the figures", self._stop, keep_warm),
        ]
        threads = [threading.Thread(target=self._repeat, args=each, name=each[0]) for each in work]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            for event in (self._stop, self._rerank, self._asked):
                event.set()
            for job in (self.job, self._evaluation and self._evaluation[1]):
                if job:
                    job.stop()
            self._evaluator.shutdown()
            for thread in threads:
                thread.join()

    def analyse(self) -> None:
        self._asked.set()

    def rerank(self) -> None:
        """A run of verdicts shares one re-ranking."""
        self._rerank.set()

    def evaluation(self, verdicts: Hashable) -> Job:
        """The comparison of models, started anew when `verdicts` differs from last time."""
        with self._evaluating:
            if self._evaluation is None or self._evaluation[0] != verdicts:
                if self._evaluation:
                    self._evaluation[1].stop()
                self._evaluation = verdicts, Job(self._store.path, "evaluate")
                self._evaluator.submit(self._evaluation[1].run)
            return self._evaluation[1]

    def forget_evaluation(self, job: Job) -> None:
        """The next request starts it again."""
        with self._evaluating:
            if self._evaluation and self._evaluation[1] is job:
                self._evaluation = None

    @property
    def busy(self) -> bool:
        return self._asked.is_set() or bool(self.job and not self.job.done)

    @property
    def trouble(self) -> list[str]:
        return [f"{work} failed, so the queue may be out of date. {why}" for work, why in self._failures.copy().items()]

    def _repeat(self, work: str, wanted: threading.Event, step: Callable[[], None]) -> None:
        """Takes the step often, and at once when it is wanted. After a failure it waits longer, and tries again."""
        while not self._stop.is_set():
            try:
                step()
                self._failures.pop(work, None)
            except Exception as error:
                self._failures[work] = str(error) if isinstance(error, Refusal) else "The server's log shows where."
                if not self._stop.is_set():
                    log.exception("%s failed.", work)
            if not self._stop.is_set():
                wanted.wait(_RETRY_S if work in self._failures else _TICK_S)
        connections.close_all()

    def _keep_ranked(self) -> None:
        if self._rerank.is_set() or _RANKING in self._failures:
            self._rerank.clear()
            if triage.scored_through(self._store) >= 0:
                alerts.refresh(self._store)

    def _keep_analysed(self) -> None:
        if self._asked.is_set() or _ANALYSIS in self._failures or self._is_due():
            self.job = job = Job(self._store.path, "analyse")
            self._asked.clear()
            started = time.time()
            if not self._stop.is_set():
                job.run()
            self._last_run, self._took_s = time.time(), time.time() - started
            if job.error:
                raise Refusal(job.error)
        digest.send_if_due(self._store)

    def _is_due(self) -> bool:
        if not self._store.files("accesses"):
            return False
        # A new site's first norms are thin, so while analyses are quick they come sooner than the schedule asks.
        wait_s = min(60 * self._store.settings.analysis_minutes, _REST * self._took_s)
        last = max(self._last_run, triage.analysed_at(self._store) or 0)
        return time.time() - last > wait_s and triage.is_stale(self._store)
