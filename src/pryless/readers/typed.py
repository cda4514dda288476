"""From each field's text to its typed columns, and to what is wrong where it can't be read."""

from collections.abc import Sequence

import polars as pl

from pryless.categories import coded
from pryless.readers import cells, values
from pryless.readers.columns import SECONDS_IN, Field, fold
from pryless.readers.source import ROW
from pryless.readers.spelling import Spellings
from pryless.readers.times import DAY_MS

_COLUMNS: dict[str, dict[str, type[pl.DataType]]] = {
    **{kind: {"{}": pl.String} for kind in ("text", "detail", "name")},
    "time": {"{}_wall_ms": pl.Int64, "{}_offset_s": pl.Int32},
    "date": {"{}_day": pl.Int32},
    "seconds": {"{}": pl.Float64},
    "flag": {"{}": pl.Boolean},
    "verdict": {"improper": pl.Boolean},
}
"""What each type of field becomes. `{}` is the field's name."""
_EXPECTED = {
    "time": "a time",
    "date": "a date",
    "seconds": "a number of seconds, zero or more",
    "flag": "yes or no",
    "verdict": "improper or proper",
}
_EARLIEST_MS, _LATEST_MS = -2_208_988_800_000, 253_402_214_400_000  # 1900 to the last day of 9999
# For "none", databases write the first or last day that they can hold: 1900-01-01, 1970-01-01, 4712-12-31 ...
_FIRST_REAL_DAY, _LAST_REAL_DAY = -25_566, 376_199  # 1900-01-02 to the last day of 2999


def typed(
    text: pl.DataFrame, fields: dict[str, Field], mapping: dict[str, str], spellings: Spellings, decimal_mark: str
) -> tuple[pl.DataFrame, list[pl.Series]]:
    """The values, and for each field that has faults a column that says what is wrong."""
    columns: list[pl.Series | pl.Expr] = []
    problems = []
    read: Sequence[pl.Series | pl.Expr]
    for name, field in fields.items():
        if name not in mapping or not (field.required or text[name].count()):
            read = [pl.lit(None, kind) for kind in _COLUMNS[field.type].values()]  # a constant takes no memory
        elif name in cells.IDS:
            ids, rounded = cells.ids(text[name], decimal_mark)
            read = [ids]
            if rounded is not None:
                reason = f"a spreadsheet has rounded the ID in column {mapping[name]!r}; export that column as text"
                problems.append(pl.select(pl.when(rounded).then(pl.lit(reason))).to_series())
        elif field.type in _EXPECTED:
            read = _read(text[name], field, mapping[name], spellings, decimal_mark)
            problems += _unread(text[name], read[0], field, mapping[name])
            if field.type in ("time", "date") and not field.required:
                read = _without_placeholders(read, field)
        else:
            read = [text[name]]
        columns += [read[place].alias(own.format(name)) for place, own in enumerate(_COLUMNS[field.type])]
    return text.select(ROW, *columns), problems


def completed(accesses: pl.DataFrame) -> pl.DataFrame:
    return accesses.with_columns(
        pl.col("emergency").fill_null(False),
        actor=values.actor(pl.col("actor")),
        refused=values.refused(pl.col("outcome")),
    )


def _read(written: pl.Series, field: Field, column: str, spellings: Spellings, decimal_mark: str) -> list[pl.Series]:
    if field.type == "seconds":
        seconds = values.seconds(written, decimal_mark)
        unit = SECONDS_IN.get(fold(column))
        return [seconds.zip_with(written.str.contains(":", literal=True), seconds * unit) if unit else seconds]
    if field.type in ("flag", "verdict"):
        return [values.flag(written) if field.type == "flag" else values.improper(written)]
    if field.type == "date":  # few are distinct, so each is read once
        codes, distinct = coded(written)
        wall, _ = spellings.read(written.name, distinct)
        return [(wall // DAY_MS).cast(pl.Int32).gather(codes)]
    wall, offset = spellings.read(written.name, written)
    return [wall.set(~wall.is_between(_EARLIEST_MS, _LATEST_MS), None) if field.required else wall, offset]


def _unread(written: pl.Series, read: pl.Series, field: Field, column: str) -> list[pl.Series]:
    if read.null_count() <= (0 if field.required else written.null_count()):
        return []
    faulty = read.is_null() & (written.is_not_null() | field.required)
    misread = pl.lit(f"column {column!r} isn't {_EXPECTED[field.type]}")
    why = pl.when(written.is_null()).then(pl.lit(f"it has no {written.name}")).otherwise(misread)
    return [pl.select(pl.when(faulty).then(why)).to_series()]


def _without_placeholders(read: list[pl.Series], field: Field) -> list[pl.Series]:
    day = 1 if field.type == "date" else DAY_MS
    placeholder = ~read[0].is_between(_FIRST_REAL_DAY * day, _LAST_REAL_DAY * day) | (read[0] == 0)
    return [column.set(placeholder, None) for column in read] if placeholder.any() else read
