"""CSV and its relatives."""

import codecs
import csv
import io
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, BinaryIO

import numpy as np
import polars as pl
import pyarrow as pa
from pyarrow import csv as arrow_csv

from pryless.errors import Refusal
from pryless.readers import limits
from pryless.readers.columns import checked_mapping, distinct
from pryless.readers.sorting import FURNITURE
from pryless.readers.source import PROBLEM, ROW, Reading, Source, wrong_encoding
from pryless.readers.table_shape import Header, Tidied, find_header

BLOCK_BYTES = limits.ROW_BYTES  # Arrow takes no row longer than a block
_UNDECODED = re.compile("[\udc80-\udcff]")
# The apostrophe that keeps a spreadsheet from running a cell, as in pryless's own exports, is no part of the text.
_GUARDED = r"^'(\s*[=+\-@])"


def read(source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
    header = find_header(source, reading)
    source.decimal_mark = "," if header.separator == ";" else "."
    if source.group and source.group.lenient:  # before a file of prose can fail as a table
        checked_mapping(header.names, reading, source)
    with source.open_text(reading.encoding) as file:
        watched = _Watched(Tidied(file, header) if header.untidy else file)
        try:
            yield from _batches(watched, header, source.name)
        except UnicodeDecodeError:
            raise wrong_encoding(_first_undecodable(source, header, reading), "UTF-8") from None
        except (pa.ArrowInvalid, csv.Error) as error:
            # Arrow's message can quote the row, so only its number is passed on.
            row = re.search(r"Row #(\d+)", str(error))
            place = source.name + (f", row {row[1]}" if row else "")
            cause = f"a row is over {limits.ROW_BYTES >> 20} MB long, or a quotation mark is never closed"
            raise Refusal(f"{place}: {cause}. Mend it.") from None


def _first_undecodable(source: Source, header: Header, reading: Reading) -> str:
    with source.open_text(reading.encoding) as file:
        text = io.TextIOWrapper(file, "utf-8", errors="surrogateescape", newline="")
        for number, line in enumerate(iter(lambda: text.readline(BLOCK_BYTES), ""), 1):
            if found := _UNDECODED.search(line):
                place = re.sub(r'"[^"]*"?', "", line[: found.start()]).count(header.separator)
                known = number > header.line and place < len(header.names)
                return f"{source.name}, row {number}" + (f", column {header.names[place]!r}" if known else "")
    return source.name


class _Watched(io.RawIOBase):
    """Checks the text as it passes, and notes any quotes, and a last line break, which a cut-off file lacks."""

    def __init__(self, file: BinaryIO | Tidied) -> None:
        self.file, self.ends_line, self.quoted, self.guarded = file, True, False, False
        self.decoder = codecs.getincrementaldecoder("utf-8")()

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        data = self.file.read(size)
        if not data.isascii() or self.decoder.getstate()[0]:
            self.decoder.decode(data, final=not data)
        if data:
            self.ends_line = data.endswith((b"\n", b"\r"))
            self.quoted = self.quoted or b'"' in data
            self.guarded = self.guarded or b"'" in data
        return data


def _batches(file: _Watched, header: Header, name: str) -> Iterator[pl.DataFrame]:
    names = distinct(header.names)
    ragged: list[Any] = []

    def note_ragged(row: Any) -> str:
        ragged.append(row)
        return "skip"

    # The header is read as a row, so that a file with nothing after it is no error.
    reader = arrow_csv.open_csv(
        file,
        arrow_csv.ReadOptions(use_threads=False, block_size=BLOCK_BYTES, skip_rows=header.line - 1, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=header.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=note_ragged,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    next_row, last_row = header.line, header.line
    for batch in _ahead(reader):
        rows = np.arange(next_row, next_row + len(batch))
        if ragged:
            skipped = np.array([row.number for row in ragged.copy()])  # the parser may be adding more
            rows += np.searchsorted(skipped - np.arange(len(skipped)), rows, side="right")
        frame = batch.with_columns(pl.Series(ROW, rows))
        if file.quoted:
            _check_quotes(frame, header, name)
        if file.guarded:
            frame = frame.with_columns(pl.exclude(ROW).str.replace(_GUARDED, "$1"))
        yield frame.slice(1) if next_row == header.line else frame
        next_row, last_row = next_row + len(batch), rows.max(initial=last_row)
    if ragged and (last := ragged[-1]).number > last_row and last.actual_columns < len(names):
        if last.text.count('"') % 2:
            raise Refusal(f"{name}, row {last.number}: a quotation mark is never closed. Is the file cut off?")
        if not file.ends_line and last.text.strip() and not pl.Series([last.text]).str.contains(FURNITURE).item():
            raise Refusal(f"{name} is cut off in row {last.number}. Copy or export it again.")
    if bad := [row for row in ragged if row.text.strip(header.separator + " \t")]:
        problems = [f"it has {row.actual_columns} columns where the header has {len(names)}" for row in bad]
        frame = pl.DataFrame({names[0]: [row.text for row in bad], ROW: [row.number for row in bad], PROBLEM: problems})
        yield frame.select(*(name if name in frame else pl.lit("").alias(name) for name in names), ROW, PROBLEM)


def _ahead(reader: Any) -> Iterator[pl.DataFrame]:
    """Parses each block while the caller works on the one before."""
    frames = map(pl.DataFrame, reader)
    with ThreadPoolExecutor(1) as parser:
        coming = parser.submit(next, frames, None)
        while (frame := coming.result()) is not None:
            coming = parser.submit(next, frames, None)
            yield frame


def _check_quotes(frame: pl.DataFrame, header: Header, name: str) -> None:
    """A stray quotation mark makes one cell of the rows after it, which would then vanish without a trace."""
    separator = re.escape(header.separator)
    row = rf"\n(?:[^\n{separator}]*{separator}){{{len(header.names) - 1}}}[^\n{separator}]*(?:\n|$)"
    cells = pl.exclude(ROW)
    broken = frame.filter(pl.any_horizontal(cells.str.contains("\n", literal=True)))
    if len(broken) and len(header.names) > 2:
        swallowing = broken.filter(pl.any_horizontal(cells.str.extract(row, 0).str.contains(r"\d[-/.:]\d\d?[-/.:]\d")))
        if len(swallowing):
            raise Refusal(f"{name}, row {swallowing[ROW][0]}: a quotation mark is never closed. Mend it.")
