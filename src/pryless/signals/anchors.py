"""What could have brought a user to a patient: a visit, or someone else's look, and how many days away it was.

An anchor is one integer made of a place, a kind, a lag and whether the encounters feed covers the day.
"""

from enum import IntEnum

from pryless.signals.signal import block
from pryless.store import Engine


class Kind(IntEnum):
    NONE = 0
    NAMED = 1  # a visit that names the user as its clinician
    OWN = 2  # a visit to the user's department
    POST = 3  # a visit to the department whose device the user was at
    MATE = 4  # a look by someone else at the same post
    VISIT = 5  # the nearest visit anywhere
    OTHER = 6  # the nearest look by anyone else
    UNSEEN = 7  # an anchor that would lie beyond the start or the end of the data
    BESIDE = 8  # a look by someone at the same post, during a recorded visit that is not theirs


REACH_DAYS = 45
PAST_DAYS = 365  # A department's own patients ring up long after their visit.
LAGS = {0: (0, 0), 1: (1, 1), 2: (2, 7), 3: (8, REACH_DAYS), 4: (REACH_DAYS + 1, PAST_DAYS)}  # negative: earlier
OPEN_STAY_DAYS = 60
_PLACES = 1 << 20
_BLOCK_DAYS = 256
PLACED = 512  # An anchor is this times its place, plus the rest.

# A look is credited to the first of these that it has (a column and the largest lag). Otherwise a ward's looks at
# its own patients would teach that it also serves every department that those patients pass through.
_PRECEDENCE = (
    *(("named", 2), ("own", 2), ("post", 2), ("mate", 1), ("visit", 1), ("mate", 2), ("visit", 2)),
    *(("named", 3), ("own", 3), ("other", 1), ("visit", 3), ("other", 2), ("mate", 3), ("post", 3)),
    *(("named", 4), ("own", 4), ("other", 3)),
)
FROM_LOG = ("mate", "other")
FROM_VISITS = ("named", "own", "post", "visit")


def code(kind: int | str, lag: str, covered: str, place: str = "0") -> str:
    return f"((({place}) * 16 + {kind}) * 16 + {lag} + 8) * 2 + {covered}"


def of(column: str, covered: str) -> str:
    """The anchor of one kind that a row of `anchored` has, or NULL."""
    place = f"{column}_place" if column in ("visit", "other") else "0"
    kind = str(Kind[column.upper()])
    if column == "mate" and covered != "0":
        # A mate's look mostly stands for a visit that the feed missed. Where the patient is known to be elsewhere
        # it is another matter, or two onlookers from one department would clear each other.
        kind = f"CASE WHEN visit_lag = 0 AND {covered} = 1 THEN {Kind.BESIDE} ELSE {kind} END"
    return code(kind, f"{column}_lag", covered, place)


def kind_of(anchor: str) -> str:
    return f"{block(anchor, 32)} % 16"


def parts(anchor: str) -> str:
    return f"""{anchor} % 2 AS covered, {block(anchor, 2)} % 16 - 8 AS lag,
        {kind_of(anchor)} AS kind, {block(anchor, PLACED)} AS place"""


def lag_of(days: str) -> str:
    steps = " ".join(f"WHEN abs({days}) <= {last} THEN {lag}" for lag, (_, last) in LAGS.items())
    return f"CAST(sign({days}) AS INT) * CASE {steps} END"


def _credited(covered: int) -> str:
    cases = " ".join(
        f"WHEN abs({column}_lag) <= {lag} THEN {of(column, str(covered))}"
        for column, lag in _PRECEDENCE
        if covered or column in FROM_LOG
    )
    return f"CASE {cases} ELSE {code(0, '0', str(covered))} END"


def _nearest_look(window: str, value: str) -> str:
    """The least `_rank` among the two looks on either side that someone else made. Windows keep this linear."""
    sides = (
        f"""CASE WHEN {side}(u, {step}) OVER {window} <> u
            THEN {_rank(f"({side}(day, {step}) OVER {window}) - day")} * {_PLACES}
                + {value.format(side, step, window)} END"""
        for side in ("lag", "lead")
        for step in (1, 2)
    )
    return f"least({', '.join(sides)})"


def _rank(days: str) -> str:
    """Orders signed distances by nearness, the earlier first: 0, -1, 1, -2, 2 become 1, 3, 5, 7, 9."""
    return f"CAST(abs(4 * ({days}) + 1) AS BIGINT)"


def learn_stays(engine: Engine) -> None:
    """How long to believe an encounter with no end: a few times its department's usual length."""
    engine.step(
        "norm_stays",
        f"""SELECT department_key, CAST(least(ceil(4 * avg(end_day - start_day) - 5e-1), {OPEN_STAY_DAYS}) AS INT)
            AS days FROM encounters WHERE end_day >= start_day GROUP BY department_key""",
    )


def find(engine: Engine) -> None:
    """`anchored`: each look with the lag of its nearest anchor of each kind, and the anchor credited with it."""
    engine.step(
        "visits",
        """SELECT q.p, coalesce(pl.place, 0) AS place, k.u AS clinician, e.start_day,
            greatest(e.start_day, coalesce(e.end_day, e.start_day + s.days)) AS end_day
        FROM encounters e JOIN patient_keys q ON q.patient = e.patient
        LEFT JOIN norm_places pl ON pl.unit_key = e.department_key AND e.department_key <> ''
        LEFT JOIN norm_stays s ON s.department_key IS NOT DISTINCT FROM e.department_key
        LEFT JOIN user_keys k ON k.user = e.clinician""",
    )
    engine.step(
        "accompanied",
        f"""SELECT *, {_nearest_look("mates", "0")} AS mate, {_nearest_look("anyone", "{}(post, {}) OVER {}")} AS other,
            day - lag(day, 1) OVER mates AS post_gap, day - lag(day, 1) OVER anyone AS gap
        FROM placed
        WINDOW mates AS (PARTITION BY p, post ORDER BY day, u), anyone AS (PARTITION BY p ORDER BY day, hour, u)""",
    )
    # Joining by blocks of days keeps a patient with years of visits from costing their square.
    days = "CASE WHEN l.day < v.start_day THEN v.start_day - l.day ELSE least(v.end_day - l.day, 0) END"
    engine.step(
        "visited",
        f"""SELECT u, p, day, min(CASE WHEN clinician = u THEN nearness END) AS named,
            min(CASE WHEN place = unit AND place > 0 THEN nearness END) AS own,
            min(CASE WHEN place = post AND post <> unit THEN nearness END) AS posted,
            min(nearness * {_PLACES} + place) AS visit
        FROM (SELECT l.u, l.p, l.day, l.unit, l.post, v.place, v.clinician, {_rank(days)} AS nearness
            FROM accompanied l JOIN (
                SELECT v.*, b.block FROM visits v
                JOIN (SELECT DISTINCT {block("day", _BLOCK_DAYS)} AS block FROM calendar) b
                ON b.block BETWEEN {block(f"v.start_day - {REACH_DAYS}", _BLOCK_DAYS)}
                    AND {block(f"v.end_day + {PAST_DAYS}", _BLOCK_DAYS)}
            ) v ON v.p = l.p AND v.block = {block("l.day", _BLOCK_DAYS)}
                AND l.day BETWEEN v.start_day - {REACH_DAYS} AND v.end_day + {PAST_DAYS}) near
        GROUP BY u, p, day""",
    )
    ranks = {"named": "v.named", "own": "v.own", "post": "v.posted"}
    ranks |= {name: block(name, _PLACES) for name in ("visit", "mate", "other")}
    lags = ", ".join(f"{_lag_of_rank(rank, name in ('named', 'own'))} AS {name}_lag" for name, rank in ranks.items())
    engine.step(
        "anchored",
        f"""SELECT *, {_credited(0)} AS by_log, CASE WHEN covered = 1 THEN {_credited(1)} ELSE {_credited(0)} END
            AS credited
        FROM (SELECT l.u, l.p, l.day, l.m, l.unit, l.post, l.emergency, c.covered, {lags},
                CAST(visit % {_PLACES} AS INT) AS visit_place, CAST(other % {_PLACES} AS INT) AS other_place
            FROM accompanied l JOIN calendar c ON c.day = l.day
            LEFT JOIN visited v ON v.u = l.u AND v.p = l.p AND v.day = l.day) lagged""",
    )
    engine.drop("visited")


def _lag_of_rank(rank: str, far: bool) -> str:
    steps = " ".join(f"WHEN {rank} <= {4 * last + 1} THEN {lag}" for lag, (_, last) in LAGS.items() if far or lag < 4)
    return f"CAST((2 - {rank} % 4) * CASE {steps} END AS INT)"
