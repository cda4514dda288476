"""Columns of text as numbered distinct values."""

from typing import cast

import polars as pl


def own_categories() -> pl.Categorical:
    """A categorical type whose codes count from 0."""
    return pl.Categorical(pl.Categories.random())


def coded(column: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Each row's code, and each code's text. The column is text, or already of `own_categories`."""
    column = column if isinstance(column.dtype, pl.Categorical) else column.cast(own_categories())
    return column.to_physical(), cast(pl.Categorical, column.dtype).categories.to_series()
