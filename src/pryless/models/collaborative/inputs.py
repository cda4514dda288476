"""Columns of a pandas or Polars frame, labels and weights, checked and turned into arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import ArrayLike, NDArray

from pryless.errors import Refusal

Array = NDArray[Any]
Frame = Any  # pandas is optional, so it can't be named here

MISSING = ""
LABEL, WEIGHT, OFFSET = range(3)
MAX_WEIGHT = 1e12
MAX_OFFSET = 1e6
MAX_FEATURE = 1e150  # its square must be finite
MAX_EXACT = 2**53 - 1  # the last whole number that no other rounds to, as a float
FEW_ROWS = 64  # below this, calling into Arrow costs more than it saves


@dataclass
class Category:
    """A column as the text of its values, and each row's position among them."""

    values: list[str]
    codes: Array


def as_text(value: object) -> str:
    """One spelling for 7, 7.0 and "7", since a reader's choice of type says nothing of who is meant."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, float | np.floating):
        return MISSING if np.isnan(value) else str(int(value)) if float(value).is_integer() else str(value)
    return MISSING if value is None else str(value)


def _texts(values: list[Any], name: str) -> list[str]:
    if set(map(type, values)) <= {str, int}:
        return list(map(str, values))
    if any(isinstance(value, float) and MAX_EXACT < abs(value) < np.inf for value in values):
        raise Refusal(f"Column {name!r} holds long IDs as floats, which has rounded them. Read it as text.")
    return list(map(as_text, values))


def require(frame: Frame, names: Sequence[str]) -> None:
    if not (isinstance(frame, pl.DataFrame) or hasattr(frame, "iloc")) or not hasattr(frame, "columns"):
        raise Refusal(
            f"Expected a pandas or Polars DataFrame with named columns, not {type(frame).__name__}. "
            'In a pipeline, give the earlier steps `set_output(transform="pandas")`.'
        )
    present = list(frame.columns)
    for name in names:
        if name not in present:
            raise Refusal(f"Column {name!r} is missing. The table has: {', '.join(map(str, present))}.")
        if present.count(name) > 1:
            raise Refusal(f"The table has two columns named {name!r}. Rename one.")


def category(frame: Frame, name: str) -> Category:
    column = frame[name]
    if not isinstance(column, pl.Series):
        codes, values = column.factorize()
        texts = _texts(values.tolist(), name)
        return Category(texts + [MISSING] * bool((codes < 0).any()), np.where(codes < 0, len(texts), codes))
    if len(column) <= FEW_ROWS or column.dtype == pl.Object or column.dtype.is_nested():
        return Category(_texts(column.to_list(), name), np.arange(len(column)))
    if column.dtype in (pl.Categorical, pl.Enum, pl.Null, pl.Int128, pl.UInt128):
        column = column.cast(pl.String)
    encoded = column.to_arrow().dictionary_encode(null_encoding="encode")
    return Category(_texts(pl.Series(encoded.dictionary).to_list(), name), pl.Series(encoded.indices).to_numpy())


def features(frame: Frame, names: Sequence[str]) -> Array:
    table = np.empty((len(frame), len(names)))
    for index, name in enumerate(names):
        column = frame[name]
        is_polars = isinstance(column, pl.Series)
        # A time would pass for a count of ticks, of whatever length each frame chose, and a missing one for -2^63.
        if column.dtype.is_temporal() if is_polars else column.dtype.kind in "mM":
            raise Refusal(f"Feature {name!r} holds times or durations. Convert it to a number, such as of hours.")
        try:
            table[:, index] = column.to_numpy() if is_polars else column.to_numpy(float, na_value=np.nan)
        except (TypeError, ValueError):
            raise Refusal(f"Feature {name!r} is not numeric. Convert it, or name it as a group instead.") from None
    usable = np.abs(table) <= MAX_FEATURE
    if not usable.all():
        row, index = np.argwhere(~usable)[0]
        raise Refusal(
            f"Feature {names[index]!r} is missing, NaN, infinite or too large in row {row + 1}. "
            "Fill it in or drop the row."
        )
    return table


def targets(rows: int, y: ArrayLike, weight: ArrayLike | None, offset: ArrayLike | None) -> Array:
    """Each row's label (0 to 1), weight and offset."""
    table = np.empty((rows, 3), np.float32)
    table[:, LABEL] = _numbers("label", y, rows, 0, 1)
    table[:, WEIGHT] = 1 if weight is None else _numbers("sample weight", weight, rows, 0, MAX_WEIGHT)
    table[:, OFFSET] = 0 if offset is None else _numbers("offset", offset, rows, -MAX_OFFSET, MAX_OFFSET)
    return table


def _numbers(what: str, given: ArrayLike, rows: int, low: float, high: float) -> Array:
    try:
        values = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise Refusal(f"Each {what} must be a number.") from None
    if values.shape != (rows,):
        raise Refusal(f"Expected one {what} for each of the {rows} rows, but got the shape {values.shape}.")
    usable = (values >= low) & (values <= high)
    if not usable.all():
        raise Refusal(f"The {what} in row {usable.argmin() + 1} is not a number from {low:g} to {high:g}.")
    return values
