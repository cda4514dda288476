"""What the officers have told the model: verdicts, exceptions and the watch list."""

from dataclasses import dataclass, field

import polars as pl

LOOK = ("user", "patient", "day")
LOOK_SCHEMA = pl.Schema({"user": pl.String(), "patient": pl.String(), "day": pl.Int32()})
_VERDICTS = pl.Schema({**LOOK_SCHEMA, "improper": pl.Boolean(), "judgement": pl.String()})
_EXCEPTIONS = pl.Schema(
    dict.fromkeys(("user", "patient", "department", "reason"), pl.String())
    | dict.fromkeys(("first_day", "last_day"), pl.Int32())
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

    def exception_reason(self) -> pl.Expr:
        """Why a look is allowed, or null, from its user, patient and day and the user's department on that day."""
        day, allowed = pl.col("day"), []
        for each in self.exceptions.iter_rows(named=True):
            first, last = (day if each[end] is None else each[end] for end in ("first_day", "last_day"))
            scope = [pl.col(kind) == each[kind] for kind in ("user", "patient") if each[kind]]
            if each["department"]:
                scope.append(_plain(pl.col("department")) == _plain(pl.lit(each["department"])))
            allowed.append(pl.when(day.is_between(first, last), *scope).then(pl.lit(each["reason"] or "")))
        return pl.min_horizontal(pl.lit(None, pl.String), *allowed)


def _plain(department: pl.Expr) -> pl.Expr:
    return department.str.replace_all(r"[^\pL\pN]", "").str.to_lowercase()
