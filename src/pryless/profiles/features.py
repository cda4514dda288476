"""From durations to a table of features."""

from collections.abc import Sequence
from typing import cast

import polars as pl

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
        coded = column if isinstance(column.dtype, pl.Categorical) else column.cast(own_categories())
        names = cast(pl.Categorical, coded.dtype).categories.to_series()
        table = describe(coded.to_physical().fill_null(len(names)).to_numpy(), len(names), *sample)
        return (
            pl.DataFrame(dict(zip(FEATURES, table.T, strict=True)), nan_to_null=True)
            .select(names.alias("id"), pl.col("frequency").cast(pl.Int64), *FEATURES[1:])
            .filter(pl.col("frequency") > 0)
        )

    return in_threads(features_of, ids)


def own_categories() -> pl.Categorical:
    """A categorical type whose codes count from 0."""
    return pl.Categorical(pl.Categories.random())


def features_of_counts(counts: pl.DataFrame) -> pl.DataFrame:
    """From the columns id, value and times. Engines call this where the data is."""
    return feature_tables([counts["id"]], counts["value"], counts["times"].cast(pl.Int64))[0]
