"""Rewriting stored rows: a new time zone, compaction and pruning. Each is one atomic change."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import msgspec
import polars as pl

from pryless.errors import Refusal
from pryless.store.change import Change
from pryless.store.importing import SET_ASIDE, WRITING
from pryless.store.layout import ACCESSES, ENCOUNTERS, FILE_ROWS, read_stored, stretches
from pryless.store.manifest import StoredFile
from pryless.store.store import Store
from pryless.store.times import rezoned

IMPORTED_TABLES = ("accesses", "encounters", "staff", "patients", "user_aliases", "patient_aliases", "set_aside")
MERGE_FILES = 8

_EXPIRES = {
    "accesses": pl.col("day"),
    "encounters": pl.max_horizontal("start_day", "end_day"),
    "set_aside": pl.col("imported_day"),
}


@contextmanager
def _rewriting(store: Store) -> Iterator[Change]:
    """A change after which the results no longer describe the rows, so they go too."""
    with store.lock("full-analysis"), store.lock("analysis"), store.lock(WRITING), store.change() as change:
        yield change
        for table in set(store.snapshot().tables) - set(IMPORTED_TABLES):
            change.clear(table)
        if store.note("analysis") is not None:
            change.note("analysis", {})  # not None: an analysis is now owed


def set_timezone(store: Store, zone: str, notes: Mapping[str, object] | None = None) -> None:
    """`notes` are stored in the same step."""
    if zone == store.settings.timezone:
        return
    if not zone:
        raise Refusal("A time zone can be changed but not removed.")
    with store.lock("settings"), _rewriting(store) as change:
        change.note("settings", msgspec.to_builtins(store.settings.changed({"timezone": zone})))
        for key, value in (notes or {}).items():
            change.note(key, value)
        for layout in (ACCESSES, ENCOUNTERS):
            change.clear(layout.table)
            for file in store.files(layout.table):
                rows = read_stored([file])
                for field in layout.times:
                    rows = rezoned(rows, field, zone)
                layout.add(change, rows)


def compact(store: Store) -> int:
    """Merge small files, and return how many. Only like sizes are merged, so a row is rewritten just a few times."""
    if not (_mergeable(store, "accesses") or _mergeable(store, "set_aside")):
        return 0
    with store.lock(WRITING), store.change() as change:
        accesses, unreadable = _mergeable(store, "accesses"), _mergeable(store, "set_aside")
        for stretch in stretches((read_stored([file]) for file in accesses), ACCESSES, change):
            ACCESSES.add(change, stretch.rows)
        if unreadable:
            _add(change, "set_aside", read_stored(unreadable))
        change.remove(accesses + unreadable)
    return len(accesses + unreadable)


def _mergeable(store: Store, table: str) -> list[StoredFile]:
    by_size = defaultdict(list)
    for file in store.files(table):
        if file.rows < FILE_ROWS // MERGE_FILES:
            by_size[int(math.log(max(file.rows, 1), MERGE_FILES))].append(file)
    return [file for files in by_size.values() if len(files) >= MERGE_FILES for file in files]


def expired(store: Store, before_day: int) -> dict[str, int]:
    """How many rows of each table `prune` would remove."""
    with store.reading():
        return {
            table: sum(len(read_stored([file], day < before_day)) for file in _old_files(store, table, before_day))
            if table != "accesses"
            else store.query("SELECT COUNT(*) FROM accesses WHERE day < $day", day=before_day).item()
            for table, day in _EXPIRES.items()
        }


def prune(store: Store, before_day: int) -> None:
    with _rewriting(store) as change:
        for table, day in _EXPIRES.items():
            for file in _old_files(store, table, before_day):
                change.remove([file])
                _add(change, table, read_stored([file], day >= before_day))
    for listing in (store.path / SET_ASIDE).glob("*.csv"):
        if listing.stat().st_mtime < before_day * 86_400:
            listing.unlink()


def _old_files(store: Store, table: str, before_day: int) -> list[StoredFile]:
    return [file for file in store.files(table) if file.first_day is not None and file.first_day < before_day]


def _add(change: Change, table: str, rows: pl.DataFrame) -> None:
    if table != "set_aside":
        (ACCESSES if table == "accesses" else ENCOUNTERS).add(change, rows)
    elif len(rows):
        change.add(table, rows, *rows.select(first=pl.min("imported_day"), last=pl.max("imported_day")).row(0))
