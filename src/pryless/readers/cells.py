"""From a table's cells to each field's text: stray spaces, vendors' values, and what spreadsheets do to IDs."""

import re
from collections.abc import Callable, Sequence

import polars as pl

from pryless.readers import times, values
from pryless.readers.columns import FIRST_NAMES, Field, dialect, fields_of, fold, guess_mapping
from pryless.readers.source import ROW, Reading

IDS = frozenset({"user", "patient", "device", "clinician", "login"})
# In these columns 0 is a refusal, where an outcome's code of 0 is a success.
_SUCCESS_COLUMNS = frozenset({"success", "successful", "succeeded", "allowed", "granted"})
# A dash, or a formula that failed, such as a look-up that found nobody.
_NOBODY = ["-", "--", "#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!"]
_ROUNDED = r"^\d(?:[.,]\d+)?[Ee]\+\d\d$"
_CLOCK_ALONE = r"^\d{1,2}[:.]\d\d(?:[:.]\d\d(?:[.,]\d+)?)?\s*(?i:[ap]\.?m\.?)?\s*(?:Z|UTC|[+-]\d\d:?\d\d)?$"


def namer(names: Sequence[str], mapping: dict[str, str], reading: Reading) -> Callable[[pl.DataFrame], pl.DataFrame]:
    """Turns a batch into a column for each mapped field: its text, trimmed, and null where there is none."""
    fields = fields_of(reading.kind)
    texts = {name: _filled(column, fields[name]) for name, column in mapping.items()}
    if vendor := dialect(names, reading.kind):
        usual = guess_mapping(names, Reading(reading.kind))
        for name, rule in vendor.rules.items():
            if name in texts and mapping[name] == usual.get(name):
                texts[name] = rule(texts[name])
    if "outcome" in mapping and fold(mapping["outcome"]) in _SUCCESS_COLUMNS:
        texts["outcome"] = texts["outcome"].str.strip_suffix(".0").replace({"0": "failure", "1": "success"})
    if "surname" in mapping and fold(mapping.get("name", "")) in FIRST_NAMES:
        whole = pl.concat_str(texts["name"], texts["surname"], separator=" ", ignore_nulls=True)
        texts["name"] = pl.when(whole != "").then(whole)
    for name, column in mapping.items():
        if fields[name].type == "time" and (pair := _date_and_clock(names, column)):
            date, clock = (_filled(each, fields[name]) for each in pair)
            joined = pl.format("{} {}", date.str.replace(times.CLOCK, "$1"), clock)
            texts[name] = pl.when(clock.str.contains(_CLOCK_ALONE)).then(joined).otherwise(texts[name])
    # Trimming is a step of its own because Polars would repeat it wherever an expression uses the text.
    trimmed = pl.selectors.by_name(*used_columns(names, mapping, reading.kind)).as_expr().str.strip_chars()
    return lambda batch: batch.select(ROW, trimmed).select(ROW, **texts)


def _filled(column: str, field: Field) -> pl.Expr:
    text = pl.selectors.by_name(column).as_expr()
    blanks = values.BLANK_NAMES if field.type == "name" else values.BLANKS
    return pl.when(text != "" if field.type == "text" else ~text.is_in(["", *blanks])).then(text)


def used_columns(names: Sequence[str], mapping: dict[str, str], kind: str) -> set[str]:
    timed = (column for name, column in mapping.items() if fields_of(kind)[name].type == "time")
    return {*mapping.values(), *(each for column in timed for each in _date_and_clock(names, column) or ())}


def _date_and_clock(names: Sequence[str], column: str) -> tuple[str, str] | None:
    """`Access Date` and `Access Time`, say, when the column is one of such a pair."""
    columns = {fold(name): name for name in names}
    stem = fold(column).removesuffix("date").removesuffix("time")
    date, clock = columns.get(f"{stem}date") or columns.get("date"), columns.get(f"{stem}time")
    return (date, clock) if date and clock and column in (date, clock) else None


def ids(written: pl.Series, decimal_mark: str) -> tuple[pl.Series, pl.Series | None]:
    """IDs without the dress of a number, and which are written like 1.23457E+11, which would merge different people.

    A column that passed through a spreadsheet is dressed throughout. Where only some IDs end in `.0`, that is
    part of the ID.
    """
    first = str(written.first(ignore_nulls=True))
    if first.startswith('="'):  # how exports stop Excel from dropping leading zeros
        written = written.str.replace(r'^="(.+)"$', "$1")
    # Looking through one long text, and at one value, costs a clean file next to nothing.
    together = written.str.join("").item()
    if "\0" in together or not together.isascii():  # a fixed width's padding, or accents as macOS stores them
        written = written.str.strip_chars("\0 ").str.normalize("NFC").replace("", None)
    if "#" in together or "-" in together:
        written = written.set(written.is_in(_NOBODY), None)
    rounded = written.str.contains(_ROUNDED).fill_null(False) if "+" in together else None

    def all_are(pattern: str) -> bool:
        if not re.match(f"{pattern}|{_ROUNDED}", first):
            return False
        return written.str.contains(f"{pattern}|{_ROUNDED}").all()

    # A device may be an IP address, whose points part no thousands.
    marks = ("," if decimal_mark == "." or written.name == "device" else ".") + "\u00a0\u202f"
    if all_are(r"^\d+[.,]00?$"):
        written = written.str.replace(r"[.,]00?$", "")
    elif any(mark in together for mark in marks) and all_are(rf"^(?:0|[1-9]\d{{0,2}}(?:[{marks}]\d{{3}})*)$"):
        written = written.str.replace_all(f"[{marks}]", "")
    return written, rounded
