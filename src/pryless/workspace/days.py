"""Days as Python callers give them."""

from datetime import date
from typing import overload

from pryless.errors import Refusal

Day = date | str
"""A date, or text such as `2024-06-30`."""


@overload
def as_date(day: Day) -> date: ...
@overload
def as_date(day: None) -> None: ...
def as_date(day: Day | None) -> date | None:
    if day is None:
        return None
    try:
        return date.fromisoformat(day) if isinstance(day, str) else date(day.year, day.month, day.day)
    except ValueError:
        raise Refusal(f"{day!r} isn't a day. Write it as 2024-06-30.") from None
