"""Behaviour over months, against peers: a user who browses slowly, and a team unlike its role or its own past."""

from pryless.signals.anchors import Kind
from pryless.signals.signal import DOUBTFUL, Signal, block, given, say, surprise
from pryless.signals.slips import SLIPPED
from pryless.signals.teams import ALWAYS
from pryless.store import Engine

SEASON = 2  # periods on either side of a look
STEADINESS = 15  # Over months, the ups and downs of a workload mostly even out.

_STRAY = f"NOT seen_lately AND ties = 0 AND NOT {SLIPPED}"
_ODD_TEAM = f"CASE WHEN {_STRAY} AND peer_care > 0 THEN {given(0.02, 'team_surprise', 6)} ELSE 0e0 END"

SIGNALS = (
    Signal(
        "browsing",
        "behaviour",
        # A habit that is itself the evidence no longer excuses the look.
        f"""CASE WHEN {_STRAY} AND peer_care > {DOUBTFUL}e0 THEN {given(0.02, "browsing_surprise", 8)}
            + (peer_care - care_share) * least(coalesce(browsing_surprise, 0) / 10, 1e0) ELSE 0e0 END""",
        say(
            "Month after month the user opens records that care does not account for, ",
            "round(browsing_ratio, 1)",
            " times as often as their peers",
        ),
        about="many patients",
    ),
    Signal(
        "team_spell",
        "behaviour",
        f"""CASE WHEN ties = 0 AND NOT {SLIPPED} AND care_share > {DOUBTFUL}e0
            THEN greatest({given(0.02, "team_spell_surprise", 6)} - {_ODD_TEAM}, 0e0) ELSE 0e0 END""",
        say(
            "Over twelve weeks, members of the team opened records that care does not account for, ",
            "round(team_spell_ratio, 1)",
            " times as often as at other times",
        ),
        about="many patients",
    ),
    Signal(
        "odd_team",
        "behaviour",
        _ODD_TEAM,
        say(
            "The team as a whole opens records that care does not account for, ",
            "round(team_ratio, 1)",
            " times as often as similar teams",
        ),
        about="many patients",
    ),
)


def learn(engine: Engine, source: str) -> None:
    """`norm_strays`. Each user's two worst periods are left out, as a burst is another signal's matter.

    A team is compared with its role only if the feed shows its own visits as it does theirs. Otherwise its
    work is of another sort, or its department is missing from the feed.
    """
    engine.step(
        "periods",
        f"""SELECT m, {block("day")} AS period, sum(looks) * 1e0 AS looks, sum(at_home) * 1e0 AS at_home
        FROM member_days GROUP BY 1, 2""",
    )
    engine.step(
        "stray_pairs", f"SELECT m, min(day) AS day FROM {source} WHERE {_STRAY} AND peer_care > 0 GROUP BY m, patient"
    )
    engine.step(
        "strays",
        f"""SELECT w.m, t.team, t.role, w.looks, coalesce(s.n, 0) * 1e0 AS n, coalesce(c.n, 0) AS cared,
            coalesce(c.shared, 0) AS shared
        FROM (SELECT m, sum(looks) * 1e0 AS looks FROM periods GROUP BY m) w JOIN member_teams t ON t.m = w.m
        LEFT JOIN (SELECT m, sum(n) FILTER (WHERE kind IN ({Kind.NAMED}, {Kind.OWN})) AS n,
                sum(n) FILTER (WHERE kind = {Kind.MATE} AND covered = 0) AS shared
            FROM credits WHERE abs(lag) <= 2 GROUP BY m) c ON c.m = w.m
        LEFT JOIN (SELECT m, sum(CASE WHEN worst > 2 THEN n ELSE least(n, 3) END) AS n FROM (
            SELECT m, count(*) AS n, row_number() OVER (PARTITION BY m ORDER BY count(*) DESC) AS worst
            FROM stray_pairs GROUP BY m, {block("day")}) by_period GROUP BY m) s ON s.m = w.m""",
    )
    engine.step(
        "compared",
        """SELECT *, greatest((role_n - n) / (role_looks - looks + 1), (team_n - n) / (team_looks - looks + 20))
                AS peer_rate,
            2 + team_looks * (role_n - team_n) / (role_looks - team_looks + 1) AS team_usual
        FROM (SELECT *, sum(n) OVER t AS team_n, sum(looks) OVER t AS team_looks, max(n) OVER t AS team_most,
                sum(n) OVER r AS role_n, sum(looks) OVER r AS role_looks,
                sum(cared) OVER t AS team_cared, sum(cared) OVER r AS role_cared, sum(shared) OVER t AS team_shared
            FROM strays WINDOW t AS (PARTITION BY team), r AS (PARTITION BY role)) summed""",
    )
    engine.step(
        "norm_strays",
        f"""SELECT m, team_n / team_usual AS team_ratio,
            CASE WHEN role_looks - team_looks > team_looks AND team_n > 2 * team_most
                AND 2 * team_cared / team_looks >= role_cared / role_looks
                THEN {surprise("team_n", "team_usual", 8)} END AS team_surprise
        FROM compared""",
    )
    engine.view(
        "stray_days", f"SELECT m, {block('day')} AS period, count(DISTINCT day) AS n FROM stray_pairs GROUP BY 1, 2"
    )
    _learn_browsing(engine)
    _learn_team_spells(engine)


def _learn_browsing(engine: Engine) -> None:
    """`norm_browsing`: for the months round each period, the days on which a user opened a new stranger's record.

    A browser still does their job. Someone with little of their team's usual work is listed in the wrong team.
    """
    months = f"OVER (PARTITION BY w.m ORDER BY w.period RANGE BETWEEN {SEASON} PRECEDING AND {SEASON} FOLLOWING)"
    engine.step(
        "norm_browsing",
        f"""SELECT m, period, CASE WHEN period = latest THEN {ALWAYS} ELSE period END AS last_period,
            n / usual AS browsing_ratio, {surprise("n", "usual", STEADINESS)} AS browsing_surprise
        FROM (SELECT w.m, w.period, sum(s.n) {months} * 1e0 AS n, count(s.n) {months} AS active,
                1 + c.peer_rate * sum(w.looks) {months} AS usual, max(w.period) OVER (PARTITION BY w.m) AS latest
            FROM periods w JOIN compared c ON c.m = w.m AND c.role_looks - c.looks > 200
                AND 3 * c.cared / c.looks >= c.team_cared / c.team_looks
                AND 3 * c.shared / c.looks >= c.team_shared / c.team_looks
            LEFT JOIN stray_days s ON s.m = w.m AND s.period = w.period) seasons
        WHERE active > {SEASON} AND n > usual""",
    )


def _learn_team_spells(engine: Engine) -> None:
    """`norm_team_spells`: the days on which a team's members opened a doubtful record, against its other months.

    Each period's busiest member is left out, so that one person can't taint a team. A rise across the whole site
    is allowed for, and a team whose own visits fell away has lost its feed.
    """
    near = "OVER (PARTITION BY team ORDER BY period RANGE BETWEEN 1 PRECEDING AND 1 FOLLOWING)"
    sums = ", ".join(
        f"sum({name}) {near} AS {name}, sum({name}) OVER (PARTITION BY team) - sum({name}) {near} AS other_{name}"
        for name in ("n", "looks", "offered", "at_home")
    )
    engine.step(
        "norm_team_spells",
        f"""SELECT team, period, CASE WHEN period = latest THEN {ALWAYS} ELSE period END AS last_period,
            n / usual AS team_spell_ratio, {surprise("n", "usual", STEADINESS)} AS team_spell_surprise
        FROM (SELECT *, 1 + other_n * greatest(offered / other_offered, looks / other_looks) AS usual FROM (
            SELECT team, period, max(period) OVER () AS latest, {sums} FROM (
                SELECT *, looks * (5 - n + sum(n) OVER w) / (1 - looks + sum(looks) OVER w) AS offered FROM (
                    SELECT t.team, w.period, sum(w.looks) AS looks, sum(w.at_home) AS at_home,
                        coalesce(sum(d.n) - max(d.n), 0) * 1e0 AS n
                    FROM periods w JOIN member_teams t ON t.m = w.m LEFT JOIN (
                        SELECT m, {block("day")} AS period, count(DISTINCT day) AS n FROM counted
                        WHERE fresh = 1 GROUP BY 1, 2) d ON d.m = w.m AND d.period = w.period
                    GROUP BY t.team, w.period) teams WINDOW w AS (PARTITION BY period)) offers) summed
            WHERE 2 * other_looks > looks AND at_home / looks >= 7e-1 * other_at_home / other_looks) spells
        WHERE n > usual""",
    )


def facts(source: str) -> str:
    return f"""SELECT l.*, b.browsing_surprise, b.browsing_ratio, s.team_surprise, s.team_ratio,
            t.team_spell_surprise, t.team_spell_ratio
        FROM {source} l LEFT JOIN norm_strays s ON s.m = l.m
        LEFT JOIN norm_team_spells t ON t.team = l.team AND {block("l.day")} BETWEEN t.period AND t.last_period
        LEFT JOIN norm_browsing b ON b.m = l.m AND {block("l.day")} BETWEEN b.period AND b.last_period"""
