"""What a signal is, and the few SQL phrases that the families share."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

Site = dict[str, Any]
"""The figures learnt of the whole site, which are saved beside its norms."""
About = Literal["look", "one patient", "many patients"]

PERIOD_DAYS = 28
DOUBTFUL = 0.5  # A look is doubtful when its care share is above this: a snooper fits it better than work does.


@dataclass(frozen=True)
class Signal:
    """One piece of evidence about a look. `share` and `sentence` are SQL over the look's facts.

    The share is a log likelihood ratio, snooping against work: positive aggravates, negative mitigates.
    """

    name: str
    family: str
    share: str
    sentence: str
    mitigates: bool = False  # whether the share can be negative
    echoes: str = ""  # a signal that says much the same, beside which the one-line reasons leave this one out
    about: About = "look"  # what the evidence spans, which decides the looks that make one episode


def say(*parts: str) -> str:
    """SQL for a sentence: words and SQL expressions in turn, starting with words."""
    # The engines escape an apostrophe differently, so it is written by its number.
    quoted = ("'" + words.replace("'", "', chr(39), '") + "'" for words in parts)
    pieces = (f"CAST({parts[i]} AS STRING)" if i % 2 else words for i, words in enumerate(quoted))
    return f"concat({', '.join(pieces)})"


def numbers(column: str, values: Iterable[int]) -> str:
    """SQL for a table of one column."""
    return f"(SELECT * FROM (VALUES {', '.join(f'({value})' for value in values)}) AS listed({column}))"


def whole(number: str) -> str:
    return f"CAST(floor({number} + 5e-1) AS BIGINT)"


def block(day: str, days: int = PERIOD_DAYS) -> str:
    return f"CAST(floor(({day}) / {days}e0) AS INT)"


def around(partition: str, days: int) -> str:
    return f"OVER (PARTITION BY {partition} ORDER BY day RANGE BETWEEN {days} PRECEDING AND {days} FOLLOWING)"


def surprise(seen: str, usual: str, steadiness: int = 4) -> str:
    """How much likelier a count is at its own rate than at the usual one, as a log; 0 if it is no higher.

    Counts are taken as negative binomial, since workloads vary more than chance alone would make them.
    """
    return f"""CASE WHEN {seen} > {usual} THEN ({seen}) * ln(({seen}) / ({usual}))
        - ({seen} + {steadiness}) * ln(({seen} + {steadiness}) / ({usual} + {steadiness})) ELSE 0e0 END"""


def given(prior: float, evidence: str, limit: int = 30) -> str:
    """The share of a pattern that `prior` of all snooping follows, bent to stay under a limit while still rising."""
    gain = f"({evidence} + ln({prior:e} + {1 - prior:e} * exp(-least({evidence}, 50e0))))"
    return f"CASE WHEN {evidence} > 0 THEN {limit} - {limit * limit} / ({limit} + {gain}) ELSE 0e0 END"
