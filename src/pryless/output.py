"""Writing results: whole or not at all, private to their owner, and safe to open in a spreadsheet."""

import errno
import io
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import polars as pl
import polars.selectors as cs

from pryless.errors import Refusal, Unavailable

_NOT_TABLES = (".xlsx", ".xls", ".json", ".gz", ".zip", ".tar", ".html", ".pdf", ".db", ".sqlite3", ".key")
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"


def csv_bytes(frame: pl.DataFrame, header: bool = True, separator: str = ",") -> bytes:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    text = cs.string()
    safe = frame.with_columns(pl.when(text.str.contains(_FORMULA)).then("'" + text).otherwise(text).name.keep())
    safe.write_csv(written := io.BytesIO(), include_header=header, separator=separator)
    return written.getvalue()


def write_table(frames: pl.DataFrame | Iterable[pl.DataFrame], path: Path | None) -> None:
    """Write one frame, or one or more with the same columns. The extension picks the format; the default is CSV."""
    batches = iter([frames] if isinstance(frames, pl.DataFrame) else frames)
    suffix = path.suffix.lower() if path else ""
    if suffix in _NOT_TABLES:
        raise Refusal(f"{path}: a table can't be written as {suffix}. Use .csv, .tsv, .parquet or .jsonl.")
    with opened(path) as file:
        if suffix == ".parquet":
            write_parquet(batches, file)
            return
        for index, batch in enumerate(batches):
            if suffix in (".jsonl", ".ndjson"):
                file.write(batch.write_ndjson().encode())
            else:
                file.write(csv_bytes(batch, header=index == 0, separator="\t" if suffix == ".tsv" else ","))


def write_parquet(batches: Iterator[pl.DataFrame], file: BinaryIO) -> None:
    from pyarrow.parquet import ParquetWriter

    first = next(batches)
    with ParquetWriter(file, first.head(0).to_arrow().schema, compression="zstd") as writer:
        for batch in chain([first], batches):
            writer.write_table(batch.to_arrow())


def write_text(text: str, path: Path | None) -> None:
    with opened(path) as file:
        file.write(text.encode())


@contextmanager
def opened(path: Path | None) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only once it is complete; standard output without a path."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            with path.open("wb") as stream:
                yield stream
            return
        target = path.resolve()
        # Not hidden: a draft that a kill leaves behind holds patient data, and should be seen.
        handle, draft = tempfile.mkstemp(prefix=f"{target.name}.", suffix=".partial", dir=target.parent)
        try:
            with os.fdopen(handle, "wb") as file:
                yield file
            Path(draft).replace(target)
        finally:
            Path(draft).unlink(missing_ok=True)
    except OSError as error:
        if error.errno == errno.EPIPE:
            raise
        raise Unavailable(
            f"{path} can't be written: {error.strerror or error}. Check the folder and its space."
        ) from None
