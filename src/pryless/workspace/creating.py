"""The first command makes the workspace."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from pryless.store import Store


@contextmanager
def creating(store: Store) -> Iterator[None]:
    """Make the workspace unless it is there. A first command that is refused leaves none behind."""
    created = store.create()
    try:
        yield
    except BaseException:
        if created:
            from pryless.store.importing import WRITING

            with store.lock(WRITING):
                if not store.version:
                    shutil.rmtree(store.path, ignore_errors=True)
        raise
