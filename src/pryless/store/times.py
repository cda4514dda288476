"""Stored times: an instant, its offset, and the local day and hour as integers, so SQL needs no date functions."""

from datetime import date, timedelta

import polars as pl

HOUR_MS = 3_600_000
DAY_MS = 24 * HOUR_MS
_EPOCH = date(1970, 1, 1)
_LONGEST_GAP_MS = 25 * HOUR_MS


def day_of(when: date) -> int:
    return when.toordinal() - _EPOCH.toordinal()


def date_of(day: int) -> date:
    return _EPOCH + timedelta(days=day)


def wall_ms(ms_column: str, offset_column: str) -> pl.Expr:
    return pl.col(ms_column) + pl.col(offset_column).cast(pl.Int64).fill_null(0) * 1000


def iso_time(ms_column: str = "time_ms", offset_column: str = "time_offset_s") -> pl.Expr:
    """ISO 8601, with the offset if there is one, and with milliseconds only where there are some."""
    offset = pl.col(offset_column)
    hours, minutes = ((part).cast(pl.String).str.zfill(2) for part in (offset.abs() // 3600, offset.abs() // 60 % 60))
    suffix = pl.concat_str(pl.when(offset < 0).then(pl.lit("-")).otherwise(pl.lit("+")), hours, pl.lit(":"), minutes)
    wall = wall_ms(ms_column, offset_column).cast(pl.Datetime("ms")).dt.to_string("%Y-%m-%dT%H:%M:%S%.f")
    return wall + suffix.fill_null("")


def localised(records: pl.DataFrame, field: str, zone: str) -> pl.DataFrame:
    """Replace a time as written (`_wall_ms`, `_offset_s`) with its stored columns."""
    wall, written = pl.col(f"{field}_wall_ms"), pl.col(f"{field}_offset_s").cast(pl.Int64)
    instant, offset = wall - written.fill_null(0) * 1000, written
    if zone:

        def placed(clock: pl.Expr) -> pl.Expr:
            local = clock.cast(pl.Datetime("ms")).dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null")
            return local.cast(pl.Int64)

        # An hour that the clocks skipped keeps the offset from before, so the time still reads as it was written.
        naive = placed(wall).fill_null(placed(wall - _LONGEST_GAP_MS) + _LONGEST_GAP_MS)
        there = instant.cast(pl.Datetime("ms", "UTC")).dt.convert_time_zone(zone).dt.replace_time_zone(None)
        offset = pl.when(written.is_null()).then(wall - naive).otherwise(there.cast(pl.Int64) - instant) // 1000
        instant = pl.when(written.is_null()).then(naive).otherwise(instant)
    records = records.with_columns(
        instant.alias(f"{field}_ms"),
        offset.cast(pl.Int32).alias(f"{field}_offset_s"),
        written.is_not_null().alias(f"{field}_has_offset"),
    ).drop(f"{field}_wall_ms")
    local = wall_ms(f"{field}_ms", f"{field}_offset_s")
    day = (local // DAY_MS).cast(pl.Int32)
    if field == "time":
        return records.with_columns(day=day, hour=(local % DAY_MS // HOUR_MS).cast(pl.Int32))
    return records.with_columns(day.alias(f"{field}_day"))


def rezoned(stored: pl.DataFrame, field: str, zone: str) -> pl.DataFrame:
    """A time that gave an offset keeps its instant, and one that didn't keeps its wall clock."""
    written = stored.with_columns(
        wall_ms(f"{field}_ms", f"{field}_offset_s").alias(f"{field}_wall_ms"),
        pl.when(pl.col(f"{field}_has_offset")).then(pl.col(f"{field}_offset_s")).alias(f"{field}_offset_s"),
    )
    return localised(written, field, zone).select(stored.columns)
