"""Copying casework between databases. A snapshot is a SQLite file, whichever database it came from."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, connections, transaction

from pryless.casework import trail
from pryless.casework.database import SQLITE_FILE, activate, connect, disconnect
from pryless.casework.models import Head, TrailEntry
from pryless.errors import Refusal
from pryless.store import Store

_OTHER = "other"


def dump(store: Store, path: Path) -> None:
    """Write casework as it stands at one instant to a new file, while others go on working. Sessions are left out."""
    activate(store)
    if connection.vendor == "sqlite":
        path.touch(0o600, exist_ok=False)
        connection.ensure_connection()
        with closing(sqlite3.connect(path)) as copy, connection.wrap_database_errors:
            connection.connection.backup(copy)
            copy.executescript("PRAGMA secure_delete=ON; DELETE FROM django_session")
    else:
        with _other(path), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            _copy()


def move(store: Store, url: str, by: trail.Actor = None) -> None:
    """Move casework to the PostgreSQL database at `url`, or to SQLite if it is empty, and change the setting.

    The old database stays as it was, but takes no more writes.
    """
    activate(store)
    if url == store.settings.database:
        return
    with _other(url or store.path / SQLITE_FILE):
        _require_nothing_lost()
        # Committed by itself, so that whatever a failed move leaves behind is still a part of this trail.
        entry = trail.record(by, "database move", to=connections[_OTHER].vendor)
        if TrailEntry.objects.using(_OTHER).filter(hash=entry.hash).exists():
            store.configure(database=url)  # it is the same database, by another URL
        else:
            with trail.writing():
                _copy()
                Head.objects.update(moved=True)
                store.configure(database=url)
    activate(store)


def repoint(store: Store, url: str) -> None:
    """Change the URL of a PostgreSQL database that the old URL no longer reaches. Nothing is copied."""
    if not store.settings.database:
        raise Refusal("This workspace's casework is in SQLite. Use `pryless database move`.")
    with _other(url):
        head = Head.objects.using(_OTHER).get()
        if head.moved or not head.entries:
            raise Refusal("That database holds no current casework. Check the URL.")
    store.configure(database=url)
    activate(store)
    trail.record(None, "settings changed", changed=["database"])


@contextmanager
def _other(place: str | Path) -> Iterator[None]:
    try:
        connect(_OTHER, place)
        yield
    finally:
        disconnect(_OTHER)


def _require_nothing_lost() -> None:
    """The other database may be empty, or hold an earlier state of the same casework."""
    head = Head.objects.using(_OTHER).get()
    if head.entries and not TrailEntry.objects.filter(number=head.entries, hash=head.hash).exists():
        raise Refusal("That database holds other or later casework, which would be lost. Use a new, empty one.")


def _copy() -> None:
    """Both databases check references only at the commit, so the tables can go in any order."""
    models = list(apps.get_app_config("casework").get_models(include_auto_created=True))
    database = connections[_OTHER]
    with transaction.atomic(using=_OTHER), database.cursor() as cursor:
        for model in models:
            cursor.execute(f"DELETE FROM {database.ops.quote_name(model._meta.db_table)}")
            rows = model._base_manager.order_by("pk").iterator(2000)
            while batch := list(islice(rows, 2000)):
                model._base_manager.using(_OTHER).bulk_create(batch)
        for statement in database.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
