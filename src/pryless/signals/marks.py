"""Yes-or-no evidence, weighed by how rare it is among the doubtful days of the user's role."""

from collections.abc import Sequence
from dataclasses import dataclass

from pryless.signals.signal import DOUBTFUL, About, Signal
from pryless.store import Engine

STRONGEST = 150  # No mark alone multiplies the odds by more: rare things have innocent causes too.
POOLING = 50  # days' worth of weight that the site has in a role


@dataclass(frozen=True)
class Mark:
    name: str
    family: str
    prior: float  # the part of all snooping that is expected to bear this mark because it is snooping
    holds: str
    sentence: str
    echoes: str = ""
    about: About = "look"
    strongest: int = STRONGEST

    @property
    def signal(self) -> Signal:
        times = f"1 / ({self.name}_rate / {self.prior:e} + {1 / self.strongest:e})"
        share = f"CASE WHEN {self.holds} THEN ln(1 + {times}) ELSE 0e0 END"
        return Signal(self.name, self.family, share, self.sentence, echoes=self.echoes, about=self.about)


def learn(engine: Engine, source: str, marks: Sequence[Mark]) -> None:
    """`norm_marks`. Days are counted, not looks, or one stolen login would make its own marks seem common."""
    flags = ", ".join(f"max(CASE WHEN {mark.holds} THEN 1e0 ELSE 0e0 END) AS {mark.name}" for mark in marks)
    sums = ", ".join(f"coalesce(sum({mark.name}), 0) AS {mark.name}" for mark in marks)
    rates = ", ".join(
        f"""({mark.name} + {POOLING} * (sum({mark.name}) OVER () + 1) / (sum(n) OVER () + 200)) / (n + {POOLING})
            AS {mark.name}_rate"""
        for mark in marks
    )
    engine.step(
        "norm_marks",
        f"""SELECT role, {rates} FROM (
            SELECT r.role, count(d.day) AS n, {sums} FROM (SELECT DISTINCT role FROM norm_totals) r LEFT JOIN (
                SELECT role, day, {flags} FROM {source} WHERE care_share > {DOUBTFUL}e0 GROUP BY role, u, day
            ) d ON d.role = r.role GROUP BY r.role) roles""",
    )


def facts(source: str, marks: Sequence[Mark]) -> str:
    rates = ", ".join(f"r.{mark.name}_rate" for mark in marks)
    return f"SELECT l.*, {rates} FROM {source} l JOIN norm_marks r ON r.role = l.role"
