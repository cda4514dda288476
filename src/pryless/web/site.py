"""The workspace that this process serves, and what the pages keep beside it."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

from pryless import intake
from pryless.web.analyst import Analyst
from pryless.web.cache import Cache
from pryless.web.uploads import Uploads
from pryless.workspace import Workspace


class Site:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.store = workspace.store
        self.analyst = Analyst(self.store)
        self.uploads = Uploads(self.store, self.analyst)
        # Apart, so that a run of small answers or of experiments never pushes out what every page needs.
        self.lasting = Cache(self.store, size=100)
        self.recent = Cache(self.store, size=500)
        self.experiments = Cache(self.store, size=12)
        self.last_views: dict[tuple[int, str], float] = {}

    @property
    def trouble(self) -> list[str]:
        """What is failing in the background."""
        return [*intake.trouble(self.store), *self.analyst.trouble]

    @contextmanager
    def running(self, warm: Callable[[Event], None]) -> Iterator[None]:
        """The background work. Meanwhile large requests spool to the workspace's volume, not the system's."""
        with self.store.scratch() as folder, self.analyst.running(warm), self.uploads:
            usual, tempfile.tempdir = tempfile.tempdir, str(folder)
            try:
                yield
            finally:
                tempfile.tempdir = usual


_current: list[Site] = []


def open_site(workspace: Workspace) -> Site:
    _current[:] = [Site(workspace)]
    return current()


def current() -> Site:
    return _current[0]
