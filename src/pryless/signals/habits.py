"""Where a user's own work rightly departs from their team's, since a staff feed often shows only today's post."""

from pryless.signals.signal import Site, block, numbers
from pryless.store import Engine


def learn(engine: Engine, site: Site) -> None:
    period = block("min(day)", max(site["period_days"], 7))
    # A steady share of an anchor that peers don't have. Each patient counts once and the busiest two periods not
    # at all, so that no spree or obsession excuses itself.
    engine.step(
        "norm_habits",
        f"""SELECT h.m, h.anchor, h.n / t.own_n AS part FROM (
            SELECT m, anchor, sum(n) - 2 * max(n) AS n FROM (
                SELECT m, anchor, period, count(*) AS n FROM (
                    SELECT m, credited AS anchor, p, {period} AS period FROM unsettled GROUP BY 1, 2, 3
                ) pairs GROUP BY m, anchor, period) periods GROUP BY m, anchor) h
        JOIN norm_totals t ON t.m = h.m AND t.covered = h.anchor % 2 WHERE h.n > 2""",
    )
    # A stint on another ward: its current patients are most of the user's looks, and their own ward's work has
    # stopped, as a snooper's doesn't. It is believed for a period on either side, since moves fall mid-period.
    engine.step(
        "norm_stints",
        f"""SELECT m, place, period + shift AS period, max(n * 1e0 / looks) AS part FROM (
            SELECT *, sum(n) OVER w AS looks, sum(CASE WHEN place = unit THEN n ELSE 0 END) OVER w AS at_home FROM (
                SELECT m, unit, {block("day")} AS period, count(*) AS n, CASE WHEN own_lag = 0 THEN unit
                    WHEN visit_lag = 0 THEN visit_place WHEN other_lag = 0 THEN other_place END AS place
                FROM anchored GROUP BY 1, 2, 3, 5) places WINDOW w AS (PARTITION BY m, period)) periods
        CROSS JOIN {numbers("shift", (-1, 0, 1))} shifts
        WHERE place > 0 AND place <> unit AND n >= 6 AND n > 4e-1 * looks AND at_home < 1e-1 * looks
        GROUP BY 1, 2, 3""",
    )
