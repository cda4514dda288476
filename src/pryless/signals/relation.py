"""Relation: ties between the user and the patient, and patients who draw the curious.

Each kind of tie has a part of all snooping, shared among the patients who have it: one own record, a few in a
household, every namesake. A common surname therefore weighs little with no rule of its own.
"""

import math
from dataclasses import dataclass

from pryless.signals.signal import DOUBTFUL, Signal, Site, say
from pryless.signals.teams import ALWAYS
from pryless.store import Engine

STRANGER = 2.5e-4  # Prior: improper looks at a stranger in a user's working day. With the ties, about 1 in 1,000.
LONG_DEAD_DAYS = 90
PRIOR_PAIRS = 5  # The prior of a tie weighs as much as this many pairs seen in the log.


@dataclass(frozen=True)
class Tie:
    name: str
    prior: float  # improper looks of this kind for each one at a stranger
    holds: str  # SQL over the staff row s, the patient row q and the patient's own staff row w
    sentence: str
    plural: str  # what several such patients are called
    in_work: bool = False  # whether some teams meet it in their work
    wide: bool = False  # whether it is held by a part of the population, and not by so many people

    def among(self, site: Site) -> int:
        """The patients among whom the holders count. A small feed shows a wide tie's true part of them all."""
        return int(site["listed" if self.wide else "patients"])


_OWN = "coalesce(s.patient = q.patient, FALSE)"
# Systems spell one postcode with and without its leading zeros or its last digits, so only a clear difference counts.
_POSTCODES = [f"trim(LEADING '0' FROM {row}.postcode_key)" for row in "sq"]
_NEAR = "coalesce(instr({0}, {1}) = 1 OR instr({1}, {0}) = 1, TRUE)".format(*_POSTCODES)
_HOME = f"(CASE WHEN s.address_key = q.address_key THEN {_NEAR} ELSE FALSE END)"
_AWAY = f"NOT {_OWN} AND NOT {_HOME}"
TIES = (
    Tie("own_record", 0.4, _OWN, "'The user opened their own record'", "patients listed as the user"),
    Tie(
        "household",
        0.6,
        f"{_HOME} AND NOT {_OWN}",
        "'The patient lives at the same address as the user'",
        "people at their own address",
    ),
    Tie(
        "surname",
        0.2,
        f"s.surname_key = q.surname_key AND {_AWAY}",
        say("The patient has the same surname as the user (patients with it: ", "surname_size", ")"),
        "people with their surname",
        wide=True,
    ),
    Tie(
        "street",
        0.3,
        f"s.street_key = q.street_key AND {_AWAY}",
        say("The patient lives in the same street as the user (patients there: ", "street_size", ")"),
        "people in their street",
        wide=True,
    ),
    Tie(
        "postcode",
        0.1,
        f"s.postcode_key = q.postcode_key AND {_AWAY}",
        say("The patient has the same postcode as the user (patients there: ", "postcode_size", ")"),
        "people with their postcode",
        wide=True,
    ),
    Tie(
        "colleague",
        0.4,
        f"s.department_key = q.works_in AND NOT {_OWN}",
        "'The patient works in the same department as the user'",
        "colleagues",
        in_work=True,
    ),
    Tie(
        "colleague_home",
        0.2,
        f"s.department_key = q.lives_with AND q.works_in IS NULL AND {_AWAY}",
        say("The patient has the surname and address of someone in the user's department"),
        "people with a colleague's surname and address",
        in_work=True,
    ),
    Tie(
        "staff_member",
        0.2,
        f"q.works_in IS NOT NULL AND NOT {_OWN}",
        "'The patient is on the staff'",
        "members of staff",
        in_work=True,
    ),
    Tie("vip", 0.4, "q.vip", "'The patient is marked as a VIP'", "VIPs", in_work=True, wide=True),
    Tie(
        "long_dead",
        0.2,
        f"l.day > q.died_day + {LONG_DEAD_DAYS}",
        f"'The patient had been dead for over {LONG_DEAD_DAYS} days'",
        "people who had long been dead",
        in_work=True,
        wide=True,
    ),
)
# Where the feed doesn't link someone on the staff to their record, it is one of those with their name and address.
_STAFF_HOMES = """(SELECT surname_key, address_key, max(department_key) AS department_key FROM staff
    WHERE patient IS NULL AND to_day = (SELECT max(to_day) FROM staff) GROUP BY surname_key, address_key)"""
_IN_WORK = [tie for tie in TIES if tie.in_work]
_PULL = f"({' + '.join(f'{tie.name}_pull' for tie in TIES)})"

SIGNALS = (
    *(
        Signal(
            tie.name,
            "relation",
            f"CASE WHEN {tie.name}_pull > 0 THEN ln(1 + {_PULL}) * {tie.name}_pull / {_PULL}"
            # Nobody treats themselves, so no sign of care excuses a look at one's own record.
            + (
                f" + greatest(3 - care_share, 2 - base_share - care_share - ln(1 + {_PULL}), 0e0)"
                if tie.name == "own_record"
                else ""
            )
            + " ELSE 0e0 END",
            tie.sentence,
            about="one patient" if tie.name in ("own_record", "household") else "look",
        )
        for tie in TIES
    ),
    Signal(
        "tie_in_work",
        "relation",
        "-ln(1 + work_rate * exp(care_share - timely))",
        "'The team often opens the records of such patients in its work'",
        mitigates=True,
    ),
    Signal(
        "leaver",
        "relation",
        "CASE WHEN days_gone > 0 THEN leaver_weight * least(days_gone / 7e0, 1e0) ELSE 0e0 END",
        say("The login was used after the user had left (days since: ", "days_gone", ")"),
        about="many patients",
    ),
)


def learn_sizes(engine: Engine) -> None:
    """`norm_circles`: for each member of staff, how many patients have each tie to them."""
    patients = "count(DISTINCT patient)"
    # A feed links only some of the staff to their records, but the curious know them all.
    staff = f"greatest({patients}, count(DISTINCT user) / 3e0)"
    circles = {
        "household": ("address_key", patients, "patients"),
        "surname": ("surname_key", patients, "patients"),
        "street": ("street_key", patients, "patients"),
        "postcode": ("postcode_key", patients, "patients"),
        "colleague": ("department_key", staff, "staff"),
        "colleague_home": (
            "department_key",
            patients,
            f"patients JOIN {_STAFF_HOMES} h USING (surname_key, address_key)",
        ),
    }
    joins = " ".join(
        f"LEFT JOIN (SELECT {key}, {count} AS n FROM {source} GROUP BY {key}) {name} ON {name}.{key} = s.{key}"
        for name, (key, count, source) in circles.items()
    )
    sizes = engine.frame(f"""
        SELECT 1 AS own_record, (SELECT {staff} FROM staff) AS staff_member,
            (SELECT {patients} FROM patients WHERE vip) AS vip,
            (SELECT {patients} FROM patients WHERE died_day IS NOT NULL) AS long_dead""").row(0, named=True)
    sizes |= {name: f"max({name}.n)" for name in circles}
    engine.step(
        "norm_circles",
        f"""SELECT k.u, {", ".join(f"CAST(floor(greatest({n}, 1)) AS INT) AS {name}_size" for name, n in sizes.items())}
        FROM (SELECT u, user FROM norm_users UNION ALL SELECT 0, NULL) k LEFT JOIN staff s ON s.user = k.user
        {joins} GROUP BY k.u""",
    )


def find(engine: Engine) -> None:
    """`tied`: each look in `cared` with its ties as the bits of one number. In the order that pages search by."""
    engine.step(
        "patient_facts",
        f"""SELECT k.p, k.patient, coalesce(q.from_day, -{ALWAYS}) AS from_day, coalesce(q.to_day, {ALWAYS}) AS to_day,
            q.surname_key, q.address_key, q.street_key, q.postcode_key, q.vip, q.died_day, w.works_in,
            h.department_key AS lives_with
        FROM patient_keys k LEFT JOIN patients q ON q.patient = k.patient
        LEFT JOIN {_STAFF_HOMES} h ON h.surname_key = q.surname_key AND h.address_key = q.address_key
        LEFT JOIN (SELECT patient, max(coalesce(department_key, '')) AS works_in FROM staff
            WHERE to_day = (SELECT max(to_day) FROM staff) GROUP BY patient) w ON w.patient = k.patient""",
    )
    bits = " + ".join(f"CASE WHEN {tie.holds} THEN {1 << i} ELSE 0 END" for i, tie in enumerate(TIES))
    engine.step(
        "tied",
        f"""SELECT l.*, k.user, q.patient, {bits} AS ties, greatest(l.day - s.left_day, 0) AS days_gone
        FROM cared l JOIN user_keys k ON k.u = l.u
        JOIN patient_facts q ON q.p = l.p AND l.day BETWEEN q.from_day AND q.to_day
        LEFT JOIN staff s ON s.user = k.user AND l.day BETWEEN s.from_day AND s.to_day ORDER BY l.p""",
    )


def _has(tie: Tie) -> str:
    return f"(ties & {1 << TIES.index(tie)}) > 0"


def learn(engine: Engine, site: Site) -> None:
    """Weigh each tie by how far it exceeds chance among doubtful looks, and see which teams meet it in their work."""
    _learn_work(engine, site)
    counted = ", ".join(
        f"""count(*) FILTER (WHERE {_has(tie)}) AS {tie.name}_seen,
        coalesce(sum(c.{tie.name}_size), 0) / {tie.among(site)}e0 AS {tie.name}_chance"""
        for tie in TIES
    )
    pairs = engine.frame(f"""
        SELECT {counted} FROM (SELECT u, p, max(ties) AS ties FROM tied WHERE care_share > {DOUBTFUL}e0
            AND m IN (SELECT m FROM norm_tie_work WHERE {" + ".join(f"{tie.name}_work" for tie in _IN_WORK)} = 0)
            GROUP BY u, p) l
        JOIN norm_circles c ON c.u = l.u""").row(0, named=True)
    totals = engine.frame("""
        SELECT coalesce(sum(1 / m.volume), 0) AS days, count(*) FILTER (WHERE care_share < 0) AS explained,
            count(*) FILTER (WHERE care_share < 0 AND days_gone > 0) AS gone
        FROM tied l JOIN (SELECT DISTINCT u, volume FROM norm_members) m ON m.u = l.u""").row(0, named=True)
    site["ties"] = {}
    for tie in TIES:
        seen, chance = pairs[f"{tie.name}_seen"], pairs[f"{tie.name}_chance"]
        expected = tie.prior * STRANGER * totals["days"]
        # Where chance alone gives many more than snooping would, the log can say little, and the prior stands.
        update = 1 + (max(seen - chance, 0) - expected) / (expected + chance + PRIOR_PAIRS)
        # Fewer than chance means that work avoids such patients, as it does the dead, so a look says the more.
        update *= max((chance + PRIOR_PAIRS) / (seen + PRIOR_PAIRS), 1)
        site["ties"][tie.name] = round(tie.prior * min(max(update, 1 / 3), 3), 6)
    # Prior: 1 improper look in 20 is a leaver's. Where leavers go on doing plain work, the dates are stale.
    site["leaver"] = round(math.log1p(0.05 / ((totals["gone"] + 0.1) / (totals["explained"] + 10_000))), 6)


def _learn_work(engine: Engine, site: Site) -> None:
    seen = ", ".join(f"count(*) FILTER (WHERE {_has(tie)}) AS {tie.name}" for tie in _IN_WORK)
    others = "(sum(l.{0}) OVER (PARTITION BY t.team) - l.{0})".format
    # Only an excess well beyond chance, among the rest of the team, shows that the tie is part of the job.
    rates = ", ".join(
        f"""greatest(({others(tie.name)} - 10) * {tie.among(site)}e0 / c.{tie.name}_size
            / ({others("n")} + 100) - 3, 0e0) AS {tie.name}_work"""
        for tie in _IN_WORK
    )
    engine.step(
        "norm_tie_work",
        f"""SELECT l.m, {rates} FROM (SELECT m, u, count(*) AS n, {seen} FROM tied GROUP BY m, u) l
        JOIN member_teams t ON t.m = l.m JOIN norm_circles c ON c.u = l.u""",
    )


def facts(source: str, site: Site) -> str:
    """The source's rows with each tie's pull: how many times more a snooper is drawn by it than by a stranger."""
    pulls = ", ".join(
        f"""CASE WHEN {_has(tie)} THEN {site["ties"][tie.name] * tie.among(site):e} / c.{tie.name}_size ELSE 0e0 END
            AS {tie.name}_pull"""
        for tie in TIES
    )
    work = ", ".join(f"CASE WHEN {_has(tie)} THEN w.{tie.name}_work END" for tie in _IN_WORK)
    strongest = f"greatest({', '.join(f'{tie.name}_pull' for tie in TIES)})"
    return f"""SELECT *, CASE WHEN ties = 0 THEN 'none'
            {" ".join(f"WHEN {tie.name}_pull = {strongest} THEN '{tie.name}'" for tie in TIES)} END AS relation,
            CASE WHEN ties = 0 THEN 1e0 {" ".join(_part_of_all(tie, strongest, site) for tie in TIES)} END AS tie_part
        FROM (SELECT l.*, {pulls}, c.surname_size, c.street_size, c.postcode_size,
                CASE WHEN {_has(TIES[0])} OR {_has(TIES[1])} THEN 0e0 ELSE greatest({work}, 0e0) END AS work_rate,
                {site["leaver"]:e} AS leaver_weight
            FROM {source} l JOIN norm_circles c ON c.u = greatest(l.u, 0)
            LEFT JOIN norm_tie_work w ON w.m = l.m) pulled"""


def _part_of_all(tie: Tie, strongest: str, site: Site) -> str:
    return f"WHEN {tie.name}_pull = {strongest} THEN {site['ties'][tie.name]:e} / {tie.name}_pull"
