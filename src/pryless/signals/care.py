"""Care: how often this user's work reaches a patient like this one, against a snooper's picking them.

A team gives each anchor a share of its looks, spread over the patients who have that anchor on a usual day.
The shares that judge a user leave that user's own looks out, and lean on the role where the team is small.
"""

import polars as pl

from pryless.signals import anchors, habits
from pryless.signals.anchors import LAGS, PLACED, Kind
from pryless.signals.signal import Signal, Site, block, numbers, say, whole
from pryless.store import Engine

POOLING = 100  # looks' worth of weight that a role has in its teams, and the site in its roles
DISCOUNT = 2  # So few looks at one place may be snooping or chance, and are spread over all places instead.
TRACELESS = 1e-3  # Prior: in any team, at least this share of proper looks has no anchor in the data.
TIMELY = 0.5  # Prior: half of all snooping is at a patient whom the hospital saw within the week.
PLAIN = -1.0  # Below this care share, and with no tie, nothing else is weighed.

# Where looks come from, by kind and lag, until the log says otherwise.
PRIOR_LOOKS = 20
_PRIORS = {(Kind.NONE, 0): 0.05, (Kind.NAMED, 0): 0.2, (Kind.OWN, 0): 0.3, (Kind.POST, 0): 0.05, (Kind.MATE, 0): 0.1}
_PRIORS |= {(kind, lag): 0.02 for kind in (Kind.NAMED, Kind.OWN) for lag in (1, 2)}

SIGNALS = (Signal("care", "care", "care_share", "care_sentence", mitigates=True),)


def learn(engine: Engine, site: Site) -> None:
    engine.put(
        "lags",
        pl.DataFrame(
            [(sign * lag, *days) for lag, days in LAGS.items() for sign in ((1, -1) if lag else (1,))],
            schema=dict.fromkeys(("lag", "first", "last"), pl.Int32),
            orient="row",
        ),
    )
    _learn_offers(engine, site)
    engine.step(
        "credits",
        f"""SELECT m, anchor, n, {anchors.parts("anchor")} FROM (
            SELECT m, credited AS anchor, count(*) AS n FROM anchored WHERE covered = 1 GROUP BY m, credited
            UNION ALL SELECT m, by_log, count(*) FROM anchored GROUP BY m, by_log) counted""",
    )
    # Near an end of the data, the looks that a later (or earlier) anchor would explain have none in sight.
    engine.step(
        "norm_own_counts",
        f"""SELECT m, anchor, CAST(n AS DOUBLE) AS n FROM credits
        UNION ALL SELECT c.m, {anchors.code(int(Kind.UNSEEN), "g.lag", "c.covered")}, CAST(sum(c.n) AS DOUBLE)
        FROM credits c JOIN lags g ON g.lag * c.lag > 0 AND abs(c.lag) >= abs(g.lag) GROUP BY c.m, g.lag, c.covered""",
    )
    engine.view("member_teams", "SELECT DISTINCT m, team, role FROM norm_members")
    for group in ("team", "role"):
        engine.step(
            f"norm_{group}_counts",
            f"""SELECT t.{group}, c.anchor, sum(c.n) AS n FROM norm_own_counts c JOIN member_teams t ON t.m = c.m
            GROUP BY t.{group}, c.anchor""",
        )
    engine.step(
        "norm_scattered",
        f"""SELECT team, anchor % {PLACED} AS anchor, sum(least(n, {DISCOUNT})) - 1 AS n FROM norm_team_counts
        WHERE anchor >= {PLACED} GROUP BY 1, 2""",
    )
    engine.step("norm_site_counts", "SELECT anchor, sum(n) AS n FROM norm_own_counts GROUP BY anchor")
    engine.step(
        "norm_totals",
        f"""SELECT m, team, role, covered, n AS own_n, sum(n) OVER (PARTITION BY covered, team) AS team_n,
            sum(n) OVER (PARTITION BY covered, role) AS role_n, sum(n) OVER (PARTITION BY covered) AS site_n
        FROM (SELECT t.m, t.team, t.role, r.covered, CAST(coalesce(c.n, 0) AS DOUBLE) AS n
            FROM (SELECT * FROM member_teams UNION ALL SELECT 0, 0, 0) t
            CROSS JOIN {numbers("covered", (0, 1))} r
            LEFT JOIN (SELECT m, covered, sum(n) AS n FROM credits GROUP BY m, covered) c
            ON c.m = t.m AND c.covered = r.covered) totals""",
    )


def _learn_offers(engine: Engine, site: Site) -> None:
    """`norm_offers`: how many patients have a visit to a place, or a look from it, at each lag on a usual day."""
    covered_days = engine.frame("SELECT greatest(sum(covered), 1) * 1e0 FROM calendar").item()
    # A day belongs to the nearer of the two looks around it.
    days_between = "CASE WHEN g.lag = 0 THEN sign(gap) ELSE greatest(least(gap / 2e0, g.last) - g.first + 1, 0) END"
    gaps = f"least(coalesce({{}}, 999), {2 * anchors.REACH_DAYS})"
    engine.step(
        "norm_offers",
        f"""SELECT 1 AS of_visits, v.place, g.lag,
            sum(CASE WHEN g.lag = 0 THEN v.days ELSE v.n * (g.last - g.first + 1) END) / {covered_days}e0 AS patients
        FROM (SELECT coalesce(place, -1) AS place, count(*) AS n, sum(end_day - start_day + 1) AS days FROM visits
            WHERE start_day IN (SELECT day FROM calendar WHERE covered = 1) GROUP BY ROLLUP (visits.place)) v
        CROSS JOIN lags g GROUP BY v.place, g.lag
        UNION ALL SELECT 0, l.place, g.lag, sum(l.n * {days_between}) / {site["days"]}e0
        FROM (SELECT post AS place, {gaps.format("post_gap")} AS gap, count(*) AS n FROM accompanied GROUP BY 1, 2
            UNION ALL SELECT -1, {gaps.format("gap")}, count(*) FROM accompanied GROUP BY 2) l
        CROSS JOIN lags g GROUP BY l.place, g.lag""",
    )
    recent = engine.frame("SELECT sum(patients) FROM norm_offers WHERE place = -1 AND abs(lag) <= 2").item()
    site["recent_share"] = round(min(max(recent / site["patients"], 0.02), 1.0), 9)


def _rates(engine: Engine, wanted: str, site: Site) -> None:
    """`rates`: for each (m, anchor, home) wanted, how many times more than at random the peers reach such a patient."""
    own = "coalesce(o.n, 0)"
    prior = " ".join(f"WHEN w.kind = {kind} AND abs(w.lag) = {lag} THEN {p:e}" for (kind, lag), p in _PRIORS.items())
    in_site = (
        f"(coalesce(s.n, 0) - {own} + {PRIOR_LOOKS} * CASE {prior} ELSE 0e0 END) / (t.site_n - t.own_n + {PRIOR_LOOKS})"
    )
    others = f"greatest(coalesce({{}}.n, 0) - {own} - CASE WHEN w.place > 0 THEN {DISCOUNT} ELSE 0 END, 0)".format
    in_role = f"({others('r')} + {POOLING} * {in_site}) / (t.role_n - t.own_n + {POOLING})"
    in_team = f"({others('g')} + {POOLING} * {in_role}) / (t.team_n - t.own_n + {POOLING})"
    of_visits = f"CASE WHEN w.kind IN ({Kind.MATE}, {Kind.BESIDE}, {Kind.OTHER}) THEN 0 ELSE 1 END"
    # One look more than was seen, so that in a small log the unseen isn't taken for the impossible.
    scattered = f"(coalesce(c.n, 0) / (t.team_n + {POOLING}) + 1 / (t.role_n + {POOLING}))"
    of_all_places = "least(greatest(f.patients, 1e0) / greatest(a.patients, 1e0), 1e0)"
    # A log of one user has nobody to show that their looks are odd.
    least = f"CASE WHEN w.kind > 0 THEN 0e0 WHEN t.site_n = t.own_n THEN 5e-1 ELSE {TRACELESS:e} END"
    part = f"greatest({in_team} + {scattered} * {of_all_places}, {least})"
    everyone = f"{site['patients']}e0"
    engine.step(
        "rates",
        f"""SELECT m, anchor, home, kind, lag, spread, part * spread AS rate, {_SENTENCE} AS sentence,
            kind NOT IN ({Kind.NONE}, {Kind.UNSEEN}) OR (covered = 1 AND peer_looks >= 500) AS vouched FROM (
            SELECT w.*, pl.place_name, {part} AS part, t.role_n - t.own_n AS peer_looks,
                CASE WHEN w.kind IN ({Kind.NONE}, {Kind.UNSEEN}) THEN 1e0
                    ELSE greatest({everyone} / greatest(coalesce(f.patients, 0), 1e0), 1e0) END AS spread
            FROM (SELECT m, anchor, home, {anchors.parts("anchor")} FROM ({wanted}) wanted) w
            JOIN norm_totals t ON t.m = w.m AND t.covered = w.covered
            LEFT JOIN norm_own_counts o ON o.m = w.m AND o.anchor = w.anchor
            LEFT JOIN norm_team_counts g ON g.team = t.team AND g.anchor = w.anchor
            LEFT JOIN norm_role_counts r ON r.role = t.role AND r.anchor = w.anchor
            LEFT JOIN norm_site_counts s ON s.anchor = w.anchor
            LEFT JOIN norm_scattered c ON c.team = t.team AND c.anchor = w.anchor % {PLACED}
            LEFT JOIN norm_offers f ON f.place = w.home AND f.lag = w.lag AND f.of_visits = {of_visits}
            LEFT JOIN norm_offers a ON a.place = -1 AND a.lag = w.lag AND a.of_visits = {of_visits}
            LEFT JOIN norm_places pl ON pl.place = w.home) shared""",
    )


def _home(anchor: str) -> str:
    """The place whose patients share an anchor."""
    kind = anchors.kind_of(anchor)
    return f"""CASE WHEN {kind} IN ({Kind.NAMED}, {Kind.OWN}) THEN unit
        WHEN {kind} IN ({Kind.POST}, {Kind.MATE}, {Kind.BESIDE}) THEN post ELSE {block(anchor, PLACED)} END"""


def weigh(engine: Engine, site: Site, *, learning: bool) -> None:
    """`cared`: each look in `wanted` with its care share. Most are settled by their credited anchor alone."""
    timely = f"""ln({1 - TIMELY}e0 + CASE WHEN least(abs(visit_lag), abs(other_lag)) <= 2
        THEN {TIMELY / site["recent_share"]:e} ELSE 0e0 END)"""
    _rates(engine, f"SELECT DISTINCT m, credited AS anchor, {_home('credited')} AS home FROM wanted", site)
    # Most looks share a few sentences, so they carry a number in place of the text until they are written.
    engine.step("first_rates", "SELECT *, CAST(row_number() OVER (ORDER BY m, anchor, home) AS INT) AS told FROM rates")
    engine.view(
        "first_try",
        f"""SELECT l.*, {timely} AS timely, r.rate, r.told FROM wanted l
        JOIN first_rates r ON r.m = l.m AND r.anchor = l.credited AND r.home = {_home("l.credited")}""",
    )
    settled = f"rate > exp(timely - {PLAIN}e0)"
    engine.step("unsettled", f"SELECT * FROM first_try WHERE NOT {settled}")
    if learning:
        habits.learn(engine, site)
    engine.step("choices", f"SELECT u, p, day, m, anchor, {_home('anchor')} AS home FROM ({_choices()}) c")
    _rates(engine, "SELECT DISTINCT m, anchor, home FROM choices", site)
    stint = "s.part * r.spread * CASE abs(r.lag) WHEN 0 THEN 1e0 WHEN 1 THEN 2e-1 WHEN 2 THEN 1e-1 END"
    # With nothing better, tell of the credited anchor: "nothing links them" would be untrue.
    engine.step(
        "best",
        f"""SELECT * FROM (
            SELECT *, row_number() OVER (PARTITION BY u, p, day ORDER BY round(rate, 9) DESC, anchor) AS choice,
                max(peer_rate) OVER (PARTITION BY u, p, day) AS best_peer_rate FROM (
                SELECT c.u, c.p, c.day, c.anchor, r.kind, r.vouched,
                    greatest(r.rate, {stint}) AS peer_rate,
                    greatest(r.rate, {stint}, h.part * r.spread) AS rate,
                    concat(r.sentence, CASE WHEN {stint} > 2 * r.rate THEN '. But the user was working there then'
                        WHEN h.part * r.spread > 2 * r.rate THEN '. But the user has long done such work' ELSE '' END)
                        AS sentence
                FROM choices c JOIN rates r ON r.m = c.m AND r.anchor = c.anchor AND r.home = c.home
                LEFT JOIN norm_habits h ON h.m = c.m AND h.anchor = c.anchor
                LEFT JOIN norm_stints s ON s.m = c.m AND s.place = c.home AND s.period = {block("c.day")}
            ) rated) ordered
        WHERE choice = 1""",
    )
    columns = "l.u, l.p, l.day, l.m, l.unit, l.emergency, l.covered"
    columns += ", l.visit_lag, l.visit_place, l.other_lag, l.other_place, l.own_lag, l.timely"
    engine.view(
        "cared",
        f"""SELECT {columns}, timely - ln(rate) AS care_share, timely - ln(rate) AS peer_care,
            told, CAST(NULL AS STRING) AS own_sentence, TRUE AS vouched
        FROM first_try l WHERE {settled}
        UNION ALL SELECT {columns}, l.timely - ln(b.rate), l.timely - ln(b.best_peer_rate),
            l.told, CASE WHEN b.kind <> {Kind.NONE} OR b.anchor = l.credited OR b.rate >= 2e-1 THEN b.sentence END,
            b.vouched
        FROM unsettled l JOIN best b ON b.u = l.u AND b.p = l.p AND b.day = l.day""",
    )


def told(source: str) -> str:
    """The source's rows, which come from `cared`, with the sentence of their care share."""
    return f"""SELECT l.*, coalesce(l.own_sentence, r.sentence) AS care_sentence
        FROM {source} l LEFT JOIN first_rates r ON r.told = l.told"""


def _choices() -> str:
    """Every anchor of every unsettled look."""
    # During a recorded visit, some visitor's look would always seem an excuse: the visit and teammates decide.
    found = [(anchors.of(name, "1"), f"{name}_lag IS NOT NULL") for name in anchors.FROM_VISITS]
    # Where others were at the record but no visit was, the feed has missed one, and the log alone decides.
    fed = "CASE WHEN abs({}_lag) <= 1 AND coalesce(abs(visit_lag), 9) > 1 THEN 0 ELSE l.covered END".format
    found += [
        (anchors.of("mate", fed("mate")), "mate_lag IS NOT NULL"),
        (anchors.of("other", fed("other")), "other_lag IS NOT NULL AND coalesce(visit_lag, 1) <> 0"),
        (anchors.code(Kind.NONE, "0", "l.covered"), "TRUE"),
    ]
    for days in ("c.ahead + 1", "-greatest(c.behind, 0) - 1"):
        found.append((anchors.code(Kind.UNSEEN, anchors.lag_of(days), "l.covered"), f"abs({days}) <= {LAGS[3][1]}"))
    return " UNION ALL ".join(
        f"""SELECT l.u, l.p, l.day, l.m, l.unit, l.post, {anchor} AS anchor
        FROM unsettled l JOIN calendar c ON c.day = l.day WHERE {condition}"""
        for anchor, condition in found
    )


_WHEN = """CASE lag WHEN 0 THEN 'that day' WHEN -1 THEN 'the day before' WHEN 1 THEN 'the day after'
    WHEN -2 THEN 'in the week before' WHEN 2 THEN 'in the week after' WHEN -3 THEN 'in the 45 days before'
    WHEN 3 THEN 'in the 45 days after' ELSE 'in the year before' END"""
_PLACE = "coalesce(place_name, 'the hospital')"
_USUAL = say("as with about ", whole("100 * least(part, 1e0)"), "% of looks by the user's peers")
_HOW_RARE = f"CASE WHEN part >= 1e-4 THEN {say(' (about 1 look in ', whole('1 / part'), ')')} ELSE '' END"
_RARE = say("which is rare among the user's peers", _HOW_RARE)
_SELDOM = say("but that seldom brings the user's peers to a record", _HOW_RARE)
# A unit with no name was inferred from the log, so nothing is claimed of where its people sit.
_MATE = "CASE WHEN place_name IS NULL THEN 'does similar work to' ELSE 'works beside' END"
_TOLD = {
    Kind.NAMED: say("The user was the named clinician for a visit ", _WHEN),
    Kind.OWN: say("The patient had a visit to the user's department ", _WHEN),
    Kind.POST: say("The user was at a device in ", _PLACE, ", where the patient had a visit ", _WHEN),
    Kind.MATE: say("Someone who ", _MATE, " the user opened the record ", _WHEN),
    Kind.BESIDE: say("The patient was attending, and someone who ", _MATE, " the user opened the record ", _WHEN),
    Kind.VISIT: say("The patient had a visit to ", _PLACE, " ", _WHEN),
    Kind.OTHER: say("Someone ", "coalesce('in ' || place_name, 'else')", " opened the record ", _WHEN),
    Kind.UNSEEN: """CASE WHEN part >= 5e-1 THEN 'Its reason may lie outside the dates imported'
        WHEN lag > 0 THEN 'Nothing accounts for this look yet, though a later visit might'
        ELSE 'Nothing accounts for this look, though a visit before the data begins might' END""",
    Kind.NONE: """CASE WHEN part >= 5e-1 THEN 'Opening records with no sign of care is common in such work'
        WHEN covered = 1 THEN 'No visit or work by others within 45 days accounts for this look'
        ELSE 'Visits are not known, and nothing in the log within 45 days accounts for this look' END""",
}
_SENTENCE = f"""concat(CASE kind {" ".join(f"WHEN {kind} THEN {told}" for kind, told in _TOLD.items())} END, ', ',
    CASE WHEN peer_looks < 50 THEN 'and there are too few looks by peers to compare' WHEN part >= 15e-3 THEN {_USUAL}
        WHEN kind IN ({Kind.NONE}, {Kind.UNSEEN}) THEN {_RARE} ELSE {_SELDOM} END)"""
