"""From any format's text to typed records, with every row either kept or accounted for."""

import logging
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace

import polars as pl

from pryless.errors import Refusal
from pryless.readers import cells, sorting
from pryless.readers.archives import sources_of
from pryless.readers.columns import checked_mapping, dialect, fields_of, guess_mapping
from pryless.readers.registry import read_text
from pryless.readers.source import CONTENT, OWN_COLUMNS, PROBLEM, ROW, Group, OtherKind, Reading, Source
from pryless.readers.spelling import Spellings
from pryless.readers.tally import Tally
from pryless.readers.typed import completed, typed

log = logging.getLogger(__name__)

_PREVIEWED_FILES = 20


@dataclass(frozen=True)
class Preview:
    columns: list[str]
    mapping: dict[str, str]
    rows: pl.DataFrame


def preview(source: Source, reading: Reading, rows: int = 8) -> Preview:
    """Of a zip file or a workbook, the part whose columns are best known."""
    previews, refusals = [], []
    for part in sources_of([source])[:_PREVIEWED_FILES]:
        try:
            first = next(read_text(replace(part, group=None), reading)).drop(OWN_COLUMNS, strict=False)
            previews.append(Preview(first.columns, guess_mapping(first.columns, reading), first.head(rows)))
        except OtherKind as refusal:
            refusals.append(refusal)
    if not previews:
        raise refusals[0]
    return max(previews, key=lambda each: len(each.mapping))


def read_records(source: Source, reading: Reading, tally: Tally) -> Iterator[pl.DataFrame]:
    """One or more batches with every field of the kind, and `_row`. The last step may still refuse the file."""
    if source.group is None:
        for part in sources_of([source]):
            yield from read_records(part, reading, tally)
        return
    # A refusal must stop the parser's thread now, not whenever the collector comes by.
    with closing(read_text(source, reading)) as batches:
        yield from _records(batches, source, source.group, reading, tally)


def _records(
    batches: Iterator[pl.DataFrame], source: Source, group: Group, reading: Reading, tally: Tally
) -> Iterator[pl.DataFrame]:
    fields = fields_of(reading.kind)
    try:
        first = next(batches)
        names = [name for name in first.columns if name not in OWN_COLUMNS]
        mapping = checked_mapping(names, reading, source)
    except OtherKind as refusal:
        _pass_over(source, group, refusal, reading.kind)
        names, batches = list(fields), iter(())
        first = pl.DataFrame(schema={ROW: pl.Int64} | dict.fromkeys(names, pl.String))
        mapping = dict(zip(names, names, strict=True))
    if group.size == 1 and not reading.live:
        _note_unused(source, names, mapping, reading)
    named = cells.namer(names, mapping, reading)
    timed = {name: mapping[name] for name in fields if name in mapping and fields[name].type in ("time", "date")}
    spellings = Spellings(source.name, timed, reading, lambda: map(named, read_text(source, reading)))
    rows_before, batches_before = tally.rows, len(tally.unreadable)
    for batch, text in _one_ahead(named, first, batches):
        records, problems = typed(text, fields, mapping, spellings, source.decimal_mark)
        if PROBLEM in batch.columns:
            problems.insert(0, batch[PROBLEM])
        records = sorting.kept(records, problems, batch, source.name, reading.kind, tally)
        yield completed(records) if reading.kind == "accesses" else records

    unreadable = tally.unreadable[batches_before:]
    count, rows = sum(map(len, unreadable)), tally.rows - rows_before
    # So many faults in a table mean that it is being misread. A message stands or falls by itself.
    table = CONTENT not in first.columns
    if count and not reading.live and (count > rows / 2 if table else count == rows and group.size == 1):
        _, row, reason, _ = unreadable[0].row(0)
        remedy = " Check the columns (--map) and the spelling of times (--time-format)." * reason.startswith("column")
        raise Refusal(f"{source.name}: {count:,} of {rows:,} rows can't be read. In row {row}, {reason}.{remedy}")


def _one_ahead(
    function: Callable[[pl.DataFrame], pl.DataFrame], batch: pl.DataFrame, rest: Iterator[pl.DataFrame]
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Each batch with its result, which another thread works out while the caller has the batch before."""
    result = function(batch)
    with ThreadPoolExecutor(1) as worker:
        for following in rest:
            coming = worker.submit(function, following)
            yield batch, result
            batch, result = following, coming.result()
    yield batch, result


def _pass_over(source: Source, group: Group, refusal: OtherKind, kind: str) -> None:
    group.passed_over[source.name] = refusal
    if group.size == 1 or not (group.lenient or refusal.optional):
        raise refusal
    if len(group.passed_over) >= group.size:
        likeliest = max(map(str, group.passed_over.values()), key=lambda text: ("--as" in text, "columns are" in text))
        raise Refusal(f"{group.name or 'These files'}: no {kind} were found. {likeliest}")
    cause = str(refusal).removeprefix(source.name).split(". ")[0].rstrip(".")
    log.info("Passed over: %s%s.", source.name, cause)


def _note_unused(source: Source, names: list[str], mapping: dict[str, str], reading: Reading) -> None:
    """A column under an unknown name would otherwise be lost without a word."""
    used = cells.used_columns(names, mapping, reading.kind)
    unused = [name for name in names if name not in used and not name.startswith("(column ")]
    lacking = [name for name in fields_of(reading.kind) if name not in mapping and name not in reading.mapping]
    if unused and lacking and not dialect(names, reading.kind):
        log.info(
            "%s: columns not used: %s. If one holds %s, name it with --map FIELD=COLUMN.",
            source.name,
            ", ".join(unused[:20]) + " and more" * (len(unused) > 20),
            " or ".join(filter(None, [", ".join(lacking[:-1]), lacking[-1]])),
        )
