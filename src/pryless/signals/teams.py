"""Who works with whom. A team is a unit and a role; the log stands in where the staff feed is silent."""

import polars as pl

from pryless.store import Engine

ALWAYS = 1_000_000  # days before and after 1970
FEWEST_TO_GROUP = 10  # Fewer users can't make two groups large enough to judge their members by.
OWNED = 0.6  # A device belongs to the unit that makes this share of its looks.


def learn(engine: Engine) -> None:
    """`norm_members` (a user in a team, for a span of days), `norm_places` and `norm_devices`."""
    members = engine.frame(f"""
        SELECT k.u, coalesce(s.from_day, -{ALWAYS}) AS from_day, coalesce(s.to_day, {ALWAYS}) AS to_day,
            nullif(s.department_key, '') AS unit_key, nullif(s.role_key, '') AS role_key, s.department,
            coalesce(w.looks * 1e0 / w.days, 1e0) AS volume, coalesce(w.looks, 0) AS looks
        FROM norm_users k LEFT JOIN staff s ON s.user = k.user
        LEFT JOIN (SELECT u, sum(n) * 1e0 AS looks, count(*) AS days
            FROM (SELECT u, day, count(*) AS n FROM looks GROUP BY u, day) d GROUP BY u) w ON w.u = k.u
        ORDER BY k.u, from_day
    """).with_columns(pl.col("unit_key", "role_key", "department").cast(pl.String))
    active = members.filter(pl.col("looks") > 0)
    if active["u"].n_unique() >= FEWEST_TO_GROUP and (active["unit_key"].has_nulls() or active["role_key"].has_nulls()):
        from pryless.signals import likeness  # SciPy is slow to import, and a full staff feed needs none of it.

        members = likeness.fill(engine, members)
    members = members.with_columns(pl.col("unit_key", "role_key").fill_null(""))
    departments = engine.frame("""
        SELECT department_key AS unit_key, min(department) AS department FROM encounters
        WHERE department_key <> '' GROUP BY department_key""").cast(pl.String)
    places = (
        pl.concat([departments, members.select("unit_key", "department")])
        .group_by("unit_key")
        .agg(place_name=pl.col("department").min())
        .sort("unit_key")
        .with_columns(place=pl.int_range(1, pl.len() + 1, dtype=pl.Int32))
    )
    engine.put("norm_places", places)
    # Each team has a stand-in, with no looks of its own, for whoever joins it before the norms are next learnt.
    stand_ins = members.group_by("unit_key", "role_key").agg(pl.col("volume").median(), u=0, from_day=1, to_day=0)
    members = pl.concat([members, stand_ins], how="diagonal_relaxed")
    engine.put(
        "norm_members",
        members.join(places, on="unit_key").select(
            "u",
            "from_day",
            "to_day",
            "volume",
            "unit_key",
            "role_key",
            unit="place",
            role=_number("role_key"),
            team=_number("unit_key", "role_key"),
            m=_number("u", "unit_key", "role_key"),
        ),
    )
    engine.step(
        "device_use",
        """SELECT l.device, l.u, m.unit, count(*) AS n, count(DISTINCT l.day) AS days
        FROM looks l JOIN norm_members m ON m.u = l.u AND l.day BETWEEN m.from_day AND m.to_day
        WHERE l.device IS NOT NULL GROUP BY l.device, l.u, m.unit""",
    )
    # One user alone can't make a device their unit's: an intruder's own machine would then look at home.
    engine.step(
        "norm_devices",
        f"""SELECT device, unit FROM (
            SELECT device, unit, count(*) AS users, sum(n) AS n, sum(sum(n)) OVER (PARTITION BY device) AS total
            FROM device_use GROUP BY device, unit) d
        WHERE users > 1 AND n > {OWNED}e0 * total""",
    )


def _number(*columns: str) -> pl.Expr:
    return pl.struct(columns).rank("dense").cast(pl.Int32)


def place(engine: Engine) -> None:
    """`placed`: each look with its user's team, and its post, the unit whose device it was made from."""
    engine.step(
        "moved",
        """SELECT k.u, s.from_day, s.to_day, t.m, t.unit FROM staff s JOIN user_keys k ON k.user = s.user
        JOIN norm_members t ON t.unit_key = s.department_key AND t.role_key = s.role_key AND t.u = 0
        WHERE NOT EXISTS (SELECT 1 FROM norm_members m WHERE m.u = k.u AND m.team = t.team
            AND m.from_day <= s.from_day AND m.to_day >= s.to_day)""",
    )
    engine.view(
        "placed",
        """SELECT l.u, l.p, l.day, l.hour, l.emergency, coalesce(v.m, m.m, 0) AS m,
            coalesce(v.unit, m.unit, 0) AS unit, coalesce(d.unit, v.unit, m.unit, 0) AS post
        FROM looks l LEFT JOIN norm_members m ON m.u = l.u AND l.day BETWEEN m.from_day AND m.to_day
        LEFT JOIN moved v ON v.u = l.u AND l.day BETWEEN v.from_day AND v.to_day
        LEFT JOIN norm_devices d ON d.device = l.device""",
    )
