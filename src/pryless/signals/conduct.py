"""Behaviour on the day of a look, against the user's own past: volume, hours, devices, runs and silences."""

from pryless.signals.marks import Mark
from pryless.signals.signal import DOUBTFUL, Signal, Site, block, given, say, surprise, whole
from pryless.signals.slips import BRIEF_S, MOVED_ON_S
from pryless.store import Engine

KNOWN_DAYS = 20  # working days before a user has habits to depart from
IDLE_DAYS = 120  # how far back a silence is followed
ID_RUN = "steps >= 4"
BORROWED_DESK = "2 * day_new_devices > day_patients"
_BAND = block("l.hour", 4)

MARKS = (
    Mark(
        "odd_hour",
        "behaviour",
        0.1,
        "odd_hours",
        say("This user hardly ever works between ", "hour", ":00 and ", "hour + 1", ":00"),
    ),
    Mark(
        "strange_device",
        "behaviour",
        0.1,
        "new_device",
        say("Device ", "device", " is not one that this user or their team usually works at"),
    ),
    Mark(
        "two_places",
        "behaviour",
        0.05,
        "timed AND jumps >= 2",
        say("The login moved between the devices of different teams within two minutes, ", "jumps", " times"),
    ),
    Mark(
        "id_run",
        "behaviour",
        0.05,
        ID_RUN,
        say("That day the user went from one patient ID to a neighbouring one ", "steps", " times"),
        about="many patients",
    ),
    Mark(
        "dormant_login",
        "behaviour",
        0.05,
        "idle_days > 14 AND idle_days > 5 * usual_gap AND day_doubtful = day_patients",
        say("The login had been unused for at least ", "idle_days", " days, and came back with no sign of care"),
    ),
    Mark(
        "nothing_else",
        "behaviour",
        0.1,
        "day_doubtful > 1 AND day_doubtful = day_patients",
        say("Care accounts for none of the ", "day_patients", " records that the user opened that day"),
    ),
    Mark(
        "false_emergency",
        "relation",
        0.05,
        "emergency = 1 AND coalesce(least(abs(visit_lag), CASE WHEN covered = 0 THEN abs(other_lag) END), 9) > 1",
        "'Emergency access was claimed, with no sign that the patient attended within a day'",
    ),
)
VOLUME = given(0.05, "volume_surprise", 8)
SIGNALS = (
    Signal(
        "volume",
        "behaviour",
        VOLUME,
        say(
            "The user opened ", "day_patients", " records in all that day, where up to ", whole("busy_day"), " is usual"
        ),
        about="many patients",
    ),
    *(mark.signal for mark in MARKS),
)


def learn(engine: Engine, site: Site) -> None:
    period_days = site["period_days"]
    engine.step(
        "norm_rhythms",
        f"""SELECT u, sum(days) AS days, median(CAST(busiest AS DOUBLE)) AS busy_day, min(first_day) AS first_day,
            {period_days} / median(CAST(days AS DOUBLE)) AS usual_gap
        FROM (SELECT u, count(*) AS days, max(n) AS busiest, min(day) AS first_day FROM user_days
            GROUP BY u, {block("day", period_days)}) periods GROUP BY u""",
    )
    engine.step(
        "norm_hours",
        f"""SELECT h.u, h.band FROM (SELECT u, {_BAND} AS band, count(DISTINCT day) AS days FROM looks l
            GROUP BY 1, 2) h
        JOIN norm_rhythms r ON r.u = h.u WHERE h.days > 1 + r.days / 100e0""",
    )
    engine.step("norm_own_devices", "SELECT u, device FROM device_use GROUP BY u, device HAVING sum(days) > 2")


def count_days(engine: Engine) -> None:
    """`user_days`: how many patients each user in `user_side` opened each day."""
    engine.step(
        "user_days",
        """SELECT k.u, a.day, a.n FROM (SELECT user, day, count(DISTINCT patient) AS n FROM user_side GROUP BY 1, 2) a
        JOIN user_keys k ON k.user = a.user""",
    )


def find_moves(engine: Engine, source: str) -> None:
    """`moves`: how each access follows the last, on the days of the source's looks."""
    number = "TRY_CAST(regexp_extract(a.patient, '([0-9]{1,15})$', 1) AS BIGINT)"
    # Accesses with the same time, as in a log kept to the minute or the day, show neither their order nor a gap.
    engine.step(
        "moves",
        f"""SELECT user, patient, day, (lead(time_ms) OVER w) - time_ms AS next_ms,
            CASE WHEN time_ms - lag(time_ms) OVER w <= 120000 AND unit <> lag(unit) OVER w THEN 1 ELSE 0 END AS jump,
            CASE WHEN abs(number - lag(number) OVER w) BETWEEN 1 AND 3 AND time_ms > lag(time_ms) OVER w
                THEN 1 ELSE 0 END AS step
        FROM (SELECT a.user, a.patient, a.day, a.time_ms, a.access, d.unit, {number} AS number FROM user_side a
            JOIN (SELECT DISTINCT user, day FROM {source}) s ON s.user = a.user AND s.day = a.day
            LEFT JOIN norm_devices d ON d.device = a.device) accesses_of_day
        WINDOW w AS (PARTITION BY user, day ORDER BY time_ms, patient, unit NULLS FIRST, access)""",
    )


def facts(source: str) -> str:
    """The source's rows with the facts of their day."""
    known = f"coalesce(r.days, 0) >= {KNOWN_DAYS}"
    new_device = f"{known} AND l.device IS NOT NULL AND o.u IS NULL AND coalesce(v.unit <> l.unit, TRUE)"
    # A user with a short past may simply not have had a busy day yet, so their team's counts too.
    busy = f"CASE WHEN {known} THEN r.busy_day + 2 ELSE greatest(r.busy_day, t.busy_day, 10e0) + 2 END"
    brief = f"coalesce(l.seconds <= {BRIEF_S}, b.seconds > 0 AND b.seconds <= {MOVED_ON_S})"
    that_day = "count(CASE WHEN {} THEN 1 END) OVER (PARTITION BY l.u, l.day)".format
    # Mistakes are few. One stranger after another, each left at once, is skimming.
    few_brief = f"{that_day(f'{brief} AND l.peer_care > {DOUBTFUL}e0')} <= 2 + d.n / 20e0"
    return f"""SELECT l.*, d.n AS day_patients, {busy} AS busy_day,
            {that_day("l.care_share > 0")} AS day_doubtful,
            {surprise("d.n * 1e0", f"({busy})", 8)} AS volume_surprise,
            least(coalesce(l.day - d.previous, CASE WHEN r.first_day < l.day THEN {IDLE_DAYS} ELSE 0 END), {IDLE_DAYS})
                AS idle_days, r.usual_gap,
            {known} AND h.u IS NULL AS odd_hours,
            {new_device} AS new_device,
            {that_day(new_device)} AS day_new_devices,
            CAST(w.jumps AS INT) AS jumps, CAST(w.steps AS INT) AS steps, w.timed,
            {brief} AND {few_brief} AS brief
        FROM {source} l
        JOIN (SELECT *, lag(day) OVER (PARTITION BY u ORDER BY day) AS previous FROM user_days) d
            ON d.u = l.u AND d.day = l.day
        JOIN (SELECT user, day, sum(jump) AS jumps, sum(step) AS steps, coalesce(max(next_ms), 0) > 0 AS timed
            FROM moves GROUP BY user, day) w ON w.user = l.user AND w.day = l.day
        JOIN (SELECT user, patient, day, sum(coalesce(next_ms, 999999)) / 1e3 AS seconds FROM moves GROUP BY 1, 2, 3) b
            ON b.user = l.user AND b.patient = l.patient AND b.day = l.day
        LEFT JOIN norm_rhythms r ON r.u = l.u
        LEFT JOIN (SELECT m.team, avg(r.busy_day) AS busy_day FROM norm_members m JOIN norm_rhythms r ON r.u = m.u
            GROUP BY m.team) t ON t.team = l.team
        LEFT JOIN norm_hours h ON h.u = l.u AND h.band = {_BAND}
        LEFT JOIN norm_own_devices o ON o.u = l.u AND o.device = l.device
        LEFT JOIN norm_devices v ON v.device = l.device"""
