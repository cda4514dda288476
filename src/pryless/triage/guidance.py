"""What the officers have told the model: verdicts, exceptions and the watch list."""

from dataclasses import dataclass, field
from itertools import compress

import polars as pl

LOOK = ("user", "patient", "day")
LOOK_SCHEMA = pl.Schema({"user": pl.String(), "patient": pl.String(), "day": pl.Int32()})
_VERDICTS = pl.Schema({**LOOK_SCHEMA, "improper": pl.Boolean(), "judgement": pl.String()})
_SCOPE = ("user", "patient", "department")
_EXCEPTIONS = pl.Schema(
    dict.fromkeys((*_SCOPE, "reason"), pl.String()) | dict.fromkeys(("first_day", "last_day"), pl.Int32())
)
_WATCHED = pl.Schema(dict.fromkeys(("kind", "id", "reason"), pl.String()))


@dataclass(frozen=True)
class Guidance:
    """Looks judged together share a `judgement`. An exception's empty user, patient or department matches any."""

    verdicts: pl.DataFrame = field(default_factory=_VERDICTS.to_frame)
    exceptions: pl.DataFrame = field(default_factory=_EXCEPTIONS.to_frame)
    watched: pl.DataFrame = field(default_factory=_WATCHED.to_frame)

    def __post_init__(self) -> None:
        for name, schema in (("verdicts", _VERDICTS), ("exceptions", _EXCEPTIONS), ("watched", _WATCHED)):
            object.__setattr__(self, name, getattr(self, name).select(schema.names()).cast(schema))

    def exception_reasons(self, looks: pl.DataFrame) -> pl.Series:
        """Why each look is allowed, or null, from its user, patient and day and the user's department on that day."""
        reasons = pl.Series("exception_reason", dtype=pl.String).clear(len(looks))
        if self.exceptions.is_empty():
            return reasons
        plain = pl.col("department").str.replace_all(r"[^\pL\pN]", "").str.to_lowercase()
        looks = looks.select(*LOOK, plain).with_row_index()
        exceptions = self.exceptions.with_columns(pl.col(_SCOPE).replace("", None)).with_columns(plain)
        day, found = pl.col("day"), []
        in_force = day.is_between(pl.col("first_day").fill_null(day), pl.col("last_day").fill_null(day))
        # One join for all the exceptions that name the same fields, so that the time doesn't grow with their number.
        for named, alike in exceptions.group_by(pl.col(_SCOPE).is_not_null().name.prefix("names_")):
            keys = list(compress(_SCOPE, named))
            pairs = looks.join(alike, on=keys) if keys else looks.join(alike, how="cross")
            found.append(pairs.filter(in_force).select("index", pl.col("reason").fill_null("")))
        covered = pl.concat(found).group_by("index").min()
        return reasons.scatter(covered["index"], covered["reason"])
