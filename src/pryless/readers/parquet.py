"""Parquet files."""

from collections.abc import Iterator

import polars as pl

from pryless.readers.source import ROW, Reading, Source

BATCH_ROWS = 250_000


def recognises(head: bytes) -> bool:
    return head.startswith(b"PAR1")


def read(source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

    with source.open() as file:
        try:
            table, rows = ParquetFile(file), 0
            empty = [] if table.metadata.num_rows else [table.schema_arrow.empty_table()]
            for batch in empty or table.iter_batches(BATCH_ROWS):
                numbers = pl.int_range(rows + 1, rows + 1 + len(batch))
                yield _as_text(pl.DataFrame(batch)).with_columns(numbers.alias(ROW))
                rows += len(batch)
        except (pa.ArrowException, OSError):
            raise source.damaged() from None


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    return frame.select(_text(pl.nth(i), kind) for i, kind in enumerate(frame.dtypes) if not kind.is_nested())


def _text(column: pl.Expr, kind: pl.DataType) -> pl.Expr:
    if kind.is_float():  # a column of numeric IDs with a gap in it is stored as floats
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if kind == pl.Duration:
        return column.dt.total_seconds(fractional=True).cast(pl.String)
    if kind == pl.Binary:
        return column.bin.encode("hex")
    return column.cast(pl.String)
