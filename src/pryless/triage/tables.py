"""How the results are kept: the bulk in `plain_looks`, which only grows, and a few percent in `notable_looks`."""

from collections.abc import Iterable
from typing import Any

import polars as pl

from pryless.store import Change, Engine, Store

STATE = "analysis"
MODEL = 4  # Rises when the signals or their stored columns change, which makes the next analysis a full one.
SAME_LOOK = "{0}.user = {1}.user AND {0}.patient = {1}.patient AND {0}.day = {1}.day"
PLAIN_COLUMNS = "user, patient, day, risk, standing, reasons, care, base_rate, team, role, patient_group"
FILE_ROWS = {"plain_looks": 900_000, "notable_looks": 12_000}  # An update rewrites the notable files that it touches.
MOST_FILES = 64
SMALL_FILE_ROWS = 100_000
MOST_SMALL_FILES = 16


def state(store: Store) -> dict[str, Any]:
    """What the latest analysis noted. Results from another version of the model count as none."""
    noted: dict[str, Any] = store.note(STATE, {})
    return noted if noted.get("model") == MODEL else {}


def replace_all(engine: Engine, change: Change, norms: Iterable[str]) -> None:
    for norm in norms:
        change.clear(norm)
        _add(engine, change, norm, f"SELECT * FROM {norm}")
    change.clear("notable_looks")
    _add_by_days(engine, change, "notable_looks", "weighed")
    # The bulk is cut by patient, so that a patient's page reads one file of it.
    change.clear("plain_looks")
    parts = engine.frame("""SELECT min(p) AS lo, max(p) AS hi, min(day) AS first, max(day) AS last, count(*) AS n
        FROM plain_by_key GROUP BY floor(p / 256e0) ORDER BY lo""")
    file = (pl.col("n").cum_sum() - pl.col("n")) // FILE_ROWS["plain_looks"]
    files = parts.group_by(file, maintain_order=True).agg(pl.col("lo", "first").min(), pl.col("hi", "last").max())
    for _, lo, first, hi, last in files.rows():
        sql = f"SELECT {PLAIN_COLUMNS} FROM plain_by_key WHERE p BETWEEN {lo} AND {hi}"
        _add(engine, change, "plain_looks", sql, first, last)


def merge(store: Store, engine: Engine, change: Change) -> None:
    """Append the new plain looks, and rewrite the files of notable looks in which `rescored` has rows."""
    small = [file for file in store.files("plain_looks") if file.rows < SMALL_FILE_ROWS]
    if len(small) > MOST_SMALL_FILES:
        engine.view_files("small_files", [file.path for file in small])
        engine.view("appended", "SELECT * FROM small_files UNION ALL SELECT * FROM plain")
        change.remove(small)
    else:
        engine.view("appended", "SELECT * FROM plain")
    _add_by_days(engine, change, "plain_looks", "appended")

    first, last = engine.frame("SELECT min(day), max(day) FROM stale").row(0)
    if first is None:
        return
    files = [file for file in store.files("notable_looks") if file.overlaps(first - 7, last + 7)]
    kept = ""
    if files:
        engine.view_files("touched_files", [file.path for file in files])
        kept = f"""UNION ALL SELECT * FROM touched_files t
            WHERE NOT EXISTS (SELECT 1 FROM stale s WHERE {SAME_LOOK.format("s", "t")})"""
        change.remove(files)
    engine.view("rewritten", f"SELECT * FROM rescored {kept}")
    _add_by_days(engine, change, "notable_looks", "rewritten")


def _add(
    engine: Engine, change: Change, table: str, sql: str, first: int | None = None, last: int | None = None
) -> None:
    path = change.scratch()
    engine.write(sql, path)
    change.add(table, path, first, last)


def _add_by_days(engine: Engine, change: Change, table: str, source: str) -> None:
    """In files of whole days."""
    days = engine.frame(f"SELECT day, count(*) AS n FROM {source} GROUP BY day ORDER BY day")
    rows = max(FILE_ROWS[table], int(days["n"].sum()) // MOST_FILES)
    days = days.select("day", file=(pl.col("n").cum_sum() - pl.col("n")) // rows)
    for span in days.group_by("file", maintain_order=True).agg("day")["day"]:
        sql = f"SELECT * FROM {source} WHERE day BETWEEN {span[0]} AND {span[-1]}"
        _add(engine, change, table, sql, span[0], span[-1])
