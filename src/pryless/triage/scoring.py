"""From accesses to weighed looks. The same steps serve a full analysis, which also learns the norms, and an update.

The caller names the accesses to read: `patient_side` holds all that bear on the patients of the looks wanted,
and `user_side` all that bear on their users.
"""

from collections.abc import Callable, Iterable
from functools import partial, reduce

from pryless.signals import (
    BASE,
    MARKS,
    OF_MANY,
    OF_ONE,
    SIGNALS,
    anchors,
    care,
    conduct,
    crowds,
    feeds,
    looks,
    marks,
    outliers,
    patterns,
    peers,
    relation,
    service,
    slips,
    strangers,
    teams,
)
from pryless.signals.signal import Signal, Site, say
from pryless.store import Engine
from pryless.triage.tables import PLAIN_COLUMNS

NORMS = tuple(
    f"norm_{name}"
    for name in (
        *("users", "members", "places", "devices", "stays", "offers", "totals", "habits", "circles", "tie_work"),
        *("own_counts", "team_counts", "role_counts", "site_counts", "rhythms", "hours", "own_devices", "outliers"),
        *("marks", "returns", "paces", "strays", "slips", "bursts", "scattered", "stints", "service"),
        *("readers", "browsing", "team_spells"),
    )
)
WORTH_TELLING = 0.4  # the least share that the one-line reasons mention
_STANDING = f"""CASE WHEN own_record > 0 THEN 'unexplained'
    WHEN care + tie_in_work <= 0 AND (vouched OR tie_in_work < 0) THEN 'explained'
    WHEN covered = 1 THEN 'unexplained' ELSE {say("can't tell")} END"""
_NOTABLE = f"(peer_care > {care.PLAIN}e0 OR ties > 0 OR days_gone > 0 OR emergency = 1)"


def _risk_of(logit: str) -> str:
    return f"1 / (1 + exp(-({logit})))"


def _through(table: str, *families: Callable[[str], str]) -> str:
    """The table's rows with each family's facts. As one query, since a chain of views is planned anew at each link."""
    return reduce(lambda sql, facts: facts(f"({sql})"), families, f"SELECT * FROM {table}")


def _told(signals: Iterable[Signal], *, against: bool = True) -> str:
    """The sentences of those signals that weigh enough against the user, or for them. NULL if there are none."""
    sentences = []
    for signal in signals:
        least = 0 if signal.name == "care" else WORTH_TELLING
        weighty = f"{signal.name} >= {least}e0" if against else f"{signal.name} < -{least}e0"
        if against and signal.echoes:
            weighty += f" AND {signal.echoes} < {WORTH_TELLING}e0"
        sentences.append(f"CASE WHEN {weighty} THEN {signal.sentence} END")
    return f"nullif(concat_ws('. ', {', '.join(sentences)}), '')"


def _reasons() -> str:
    """The weighty sentences in one line. Among many patients a tie is incidental, so the pattern then comes first."""
    ties = {tie.name for tie in relation.TIES}
    one = [signal for signal in SIGNALS if signal.name in ties or signal.name in OF_ONE]
    many = [signal for signal in SIGNALS if signal.name in OF_MANY]
    rest = [signal for signal in SIGNALS if signal not in (*one, *many, BASE)]
    incidental = f"greatest({', '.join(OF_MANY)}) > least({' + '.join(signal.name for signal in one)}, 3e0)"
    against = f"""concat_ws('. ', CASE WHEN NOT {incidental} THEN {_told(one)} END, {_told(many)},
        CASE WHEN {incidental} THEN {_told(one)} END, {_told(rest)})"""
    in_favour = _told((signal for signal in SIGNALS if signal.mitigates), against=False)
    return f"concat_ws('. In their favour: ', nullif({against}, ''), {in_favour})"


def learn_site(engine: Engine, last_day: int) -> Site:
    """Gathers every look, and learns who works with whom and what brings them to a patient."""
    looks.learn_keys(engine)
    looks.gather(engine)
    site = feeds.learn(engine)
    teams.learn(engine)
    anchors.learn_stays(engine)
    relation.learn_sizes(engine)
    find_anchors(engine, site, last_day)
    care.learn(engine, site)
    engine.drop("accompanied", "visits")
    return site


def find_anchors(engine: Engine, site: Site, last_day: int) -> None:
    feeds.calendar(engine, site, last_day)
    teams.place(engine)
    anchors.find(engine)


def weigh_looks(engine: Engine, site: Site, *, learning: bool) -> None:
    """Splits `wanted` into `plain`, which care settles, and `noted`, which get the facts of every other signal."""
    care.weigh(engine, site, learning=learning)
    relation.find(engine)
    engine.drop("cared", "first_try", "wanted", "anchored", "unsettled", "choices", "best", "patient_facts")
    conduct.count_days(engine)
    if learning:
        engine.step(
            "member_days",
            """SELECT m, day, count(*) AS looks, count(*) FILTER (WHERE abs(own_lag) <= 2) AS at_home FROM tied
            GROUP BY m, day""",
        )
        relation.learn(engine, site)
        conduct.learn(engine, site)
        strangers.learn(engine)
    # A busy user makes more proper looks for each improper one.
    engine.view(
        "based",
        f"""SELECT l.*, coalesce(t.team, 0) AS team, coalesce(t.role, 0) AS role,
            coalesce(CASE WHEN abs(visit_lag) <= 2 THEN visit_place END,
                CASE WHEN abs(other_lag) <= 2 THEN other_place END, 0) AS patient_group,
            ln({relation.STRANGER:e} / coalesce(t.volume, 5e0)) AS base_share
        FROM ({care.told("tied")}) l
        LEFT JOIN (SELECT DISTINCT m, team, role, volume FROM norm_members) t ON t.m = l.m""",
    )
    engine.view(
        "plain_by_key",
        f"""SELECT p, user, patient, day, {_risk_of("base_share + care_share")} AS risk, 'explained' AS standing,
            care_sentence AS reasons, care_share AS care, base_share AS base_rate, team, role, patient_group
        FROM based WHERE NOT {_NOTABLE}""",
    )
    engine.view("plain", f"SELECT {PLAIN_COLUMNS} FROM plain_by_key")
    engine.step(
        "notable",
        f"""SELECT b.*, timely > 0 AS seen_lately, l.hour, l.device, l.routine, l.seconds
        FROM (SELECT * FROM based WHERE {_NOTABLE}) b JOIN looks l ON l.u = b.u AND l.p = b.p AND l.day = b.day""",
    )
    if learning:
        service.learn(engine, "based")
    conduct.find_moves(engine, "notable")
    with_ties = partial(relation.facts, site=site)
    engine.step(
        "with_conduct",
        _through("notable", service.facts, with_ties, strangers.with_readers, outliers.facts, conduct.facts),
    )
    engine.drop("looks", "moves")
    if learning:
        slips.learn(engine, "with_conduct")
    engine.view("noted", slips.facts("with_conduct"))


def weigh_patterns(engine: Engine, site: Site, source: str, *, learning: bool) -> None:
    """`weighed`: the source's rows, which are shaped like `noted`, with each signal's share, the risk and reasons."""
    patterns.count(engine, source)
    crowds.count(engine, source)
    engine.view("with_strangers", strangers.facts(source))
    if learning:
        patterns.learn(engine, site)
        crowds.learn(engine, site)
        peers.learn(engine, source)
        marks.learn(engine, "with_strangers", MARKS)
    with_crowds, with_marks = partial(crowds.facts, site=site), partial(marks.facts, marks=MARKS)
    facts = _through("with_strangers", patterns.facts, with_crowds, peers.facts, with_marks)
    shares = ", ".join(f"{signal.share} AS {signal.name}" for signal in SIGNALS)
    logit = " + ".join(signal.name for signal in SIGNALS)
    engine.step(
        "weighed",
        f"""SELECT *, {logit} AS logit, {_risk_of(logit)} AS risk, {_STANDING} AS standing,
            {_reasons()} AS reasons
        FROM (SELECT *, {shares} FROM ({facts}) facts) shared""",
    )
