"""Adding accesses, each exactly once."""

from collections import Counter
from collections.abc import Iterable

import polars as pl

from pryless.store.change import Change
from pryless.store.layout import ACCESSES, read_stored, stretches
from pryless.store.manifest import Snapshot
from pryless.store.views import columns_of

IDENTITY = ("time_ms", "user", "patient", "device", "routine", "duration", "action", "outcome", "emergency", "event")
"""Everything that the source says of an access, but for the stay's dates, which change between exports."""
SOURCE = "_source"
LOOKED = (pl.col("actor") == "staff") & ~pl.col("refused")
"""Staff looking at a record: the rows of the view `staff_accesses`."""


def merged(rows: pl.DataFrame) -> pl.DataFrame:
    """The accesses of several files without those that they share. `occurrence` numbers identical rows."""
    numbered = rows.with_columns(occurrence=pl.int_range(pl.len()).over(*IDENTITY, SOURCE))
    if rows[SOURCE].n_unique() < 2:
        return numbered
    return numbered.unique([*IDENTITY, "occurrence"], keep="first", maintain_order=True)


def _own_id(column: str, before: Snapshot) -> pl.Expr:
    """An access is the same under a login name as under the staff ID that exports show for it."""
    if not (files := before.tables.get(f"{column}_aliases")):
        return pl.col(column)
    known = read_stored(files)
    return pl.col(column).str.to_lowercase().replace_strict(known["alias"], known["id"], default=pl.col(column))


def add_accesses(batches: Iterable[pl.DataFrame], several: bool, before: Snapshot, change: Change) -> Counter[int]:
    """Store what is new, and count it by file. `SOURCE` numbers the file of each row, of which there may be `several`.

    A row that occurs n times in one file is n accesses, so the store ends with the most that any one file had.
    The fields themselves are compared, so no hash can collide or go stale.
    """
    next_access = before.note("next_access", 0)
    added: Counter[int] = Counter()
    own_ids = [_own_id(column, before) for column in ("user", "patient")]
    for stretch in stretches(batches, ACCESSES, change):
        rows, files = stretch.rows, stretch.among(before.tables.get("accesses", []))
        within = ACCESSES.instant.is_between(stretch.first_ms, stretch.last_ms)
        stored = read_stored(files, within, IDENTITY) if files else rows.clear()
        if several or len(stored):
            held = stored.with_columns(own_ids).group_by(IDENTITY).len("held")
            new = merged(rows.with_columns(own_ids).with_row_index("place"))
            new = new.join(held, on=IDENTITY, how="left", nulls_equal=True, maintain_order="left")
            rows = rows[new.filter(pl.col("occurrence") >= pl.col("held").fill_null(0))["place"]]
        numbers = pl.int_range(next_access, next_access + len(rows), dtype=pl.Int64, eager=True)
        ACCESSES.add(change, rows.with_columns(access=numbers).select(list(columns_of("accesses"))))
        next_access += len(rows)
        added.update(dict(rows[SOURCE].value_counts().rows()))
    if added:
        change.note("next_access", next_access)
    return added
