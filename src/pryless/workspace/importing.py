"""Importing files: accesses and context into the store, and verdicts into casework."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import polars as pl

from pryless.casework import activate, alerts, trail, verdicts
from pryless.casework.trail import Actor
from pryless.errors import Refusal
from pryless.progress import Progress
from pryless.readers import Reading, Source, Tally
from pryless.store import Store
from pryless.store.importing import WRITING, Clock, Imported, account_for, import_sources, placed_records
from pryless.store.times import day_of
from pryless.workspace.creating import creating

log = logging.getLogger(__name__)

_MOST_NAMED = 20


def import_files(
    store: Store,
    sources: Sequence[Source],
    reading: Reading,
    as_of: date | None,
    progress: Progress,
    by: Actor,
    notes: Mapping[str, object] | None,
) -> Imported:
    if as_of and reading.kind not in ("staff", "patients"):
        raise Refusal("--as-of dates a file of staff or patients. Other rows carry their own times.")
    with creating(store):
        if not reading.live:
            activate(store)  # if the trail can't be written, nothing should have changed
        if reading.kind == "verdicts":
            return _import_verdicts(store, sources, reading, by)
        imported = import_sources(store, sources, reading, day_of(as_of) if as_of else None, progress, notes)
    if not reading.live:
        names = [Path(source.name).name for source in sources[:_MOST_NAMED]]
        trail.record(by, "import", reading.kind, files=names, added=imported.added, set_aside=imported.set_aside)
    return imported


def _import_verdicts(store: Store, sources: Sequence[Source], reading: Reading, by: Actor) -> Imported:
    tallies: list[Tally] = []
    clock = Clock(store.settings.timezone, store.note("offsets"))
    records = pl.concat(placed_records(sources, reading, clock, tallies))
    unmatched = verdicts.import_verdicts(store, records, by)
    if len(unmatched):
        rows = ", ".join(map(str, unmatched["_row"].head(_MOST_NAMED)))
        more = " and more" if len(unmatched) > _MOST_NAMED else ""
        log.warning(f"Verdicts that match no access, and so are left out: {len(unmatched):,} (rows {rows}{more}).")
    with store.lock(WRITING), store.change() as change:
        imported = account_for(store, tallies, len(records) - len(unmatched), change)
    if store.note("analysis"):
        alerts.refresh(store)
    return replace(imported, duplicates=0, unmatched=len(unmatched))
