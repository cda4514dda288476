"""From durations to a table of features."""

from collections.abc import Sequence

import polars as pl

from pryless.categories import coded
from pryless.models.features import describe
from pryless.models.threads import in_threads
from pryless.settings import FEATURES


def feature_tables(ids: Sequence[pl.Series], values: pl.Series, counts: pl.Series | None = None) -> list[pl.DataFrame]:
    """For each column of IDs, text or categorical, a row of features for each ID. A null isn't an ID."""
    levels = values.drop_nulls().unique().sort()
    places = pl.int_range(len(levels), dtype=pl.UInt32, eager=True)
    ranks = values.replace_strict(levels, places).cast(pl.UInt32).fill_null(len(levels)).to_numpy()
    sample = ranks, levels.cast(pl.Float64).to_numpy(), None if counts is None else counts.to_numpy()

    def features_of(column: pl.Series) -> pl.DataFrame:
        codes, names = coded(column)
        table = describe(codes.fill_null(len(names)).to_numpy(), len(names), *sample)
        return (
            pl.DataFrame(dict(zip(FEATURES, table.T, strict=True)), nan_to_null=True)
            .select(names.alias("id"), pl.col("frequency").cast(pl.Int64), *FEATURES[1:])
            .filter(pl.col("frequency") > 0)
        )

    return in_threads(features_of, ids)


def features_of_counts(counts: pl.DataFrame) -> pl.DataFrame:
    """From the columns id, value and times. Engines call this where the data is."""
    return feature_tables([counts["id"]], counts["value"], counts["times"].cast(pl.Int64))[0]
