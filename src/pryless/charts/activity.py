"""Figures about single IDs: activity over time, a look among the patient's others, and who opened whom."""

import math
from collections.abc import Callable, Sequence
from datetime import date

import polars as pl

from pryless.charts import Option
from pryless.store.times import DAY_MS, date_of

Link = Callable[[str, str], str]

_DAILY_UP_TO = 120
_PLAIN, _MARKED, _QUIET, _VISIT = "#2a939b", "#d7352b", "#8497a8", "#2f9e68"
_NODES = {"user": ("circle", "#3b86c4"), "patient": ("rect", "#2f9e68"), "device": ("diamond", "#e69f00")}
_TIME_AXIS = {
    "type": "time",
    "axisLabel": {"hideOverlap": True, "formatter": "{d} {MMM}"},
    "splitLine": {"show": False},
}


def activity(days: pl.DataFrame) -> Option:
    """Accesses by `day`, or by week over a long period."""
    first, last = min(days["day"], default=0), max(days["day"], default=0)
    width = 1 if last - first <= _DAILY_UP_TO else 7
    start = pl.col("day") - (pl.col("day") + 3) % width  # day 0 was a Thursday
    counts = dict(days.group_by(start).agg(pl.col("accesses").sum()).rows())
    starts = range(min(counts, default=0), last + 1 if counts else 0, width)
    return {
        "grid": {"left": 8, "right": 36, "top": 30, "bottom": 8, "containLabel": True},
        "xAxis": {"type": "category", "data": [_date(day) for day in starts], "axisTick": {"show": False}},
        "yAxis": {
            "type": "value",
            "name": "Accesses a day" if width == 1 else "Accesses a week",
            "nameTextStyle": {"align": "left"},
            "minInterval": 1,
            "splitNumber": 3,
        },
        "series": [
            {"type": "bar", "data": [counts.get(day, 0) for day in starts], "color": _PLAIN, "barMaxWidth": 18},
        ],
    }


def learning(weeks: Sequence[tuple[date, int, float | None]]) -> Option:
    """For each Monday, that week's reviews and the share of all alerts judged by then that were improper."""
    shares = [None if share is None else round(100 * share) for _, _, share in weeks]
    return {
        "legend": {"top": 0, "right": 0},
        "tooltip": {"trigger": "axis"},
        "grid": {"left": 8, "right": 8, "top": 34, "bottom": 8, "containLabel": True},
        "xAxis": {"type": "category", "data": [monday.isoformat() for monday, _, _ in weeks]},
        "yAxis": [
            {"type": "value", "minInterval": 1, "splitLine": {"show": False}},
            {"type": "value", "min": 0, "max": 100, "interval": 25, "axisLabel": {"formatter": "{value}%"}},
        ],
        "series": [
            {"type": "bar", "name": "Reviews", "data": [n for _, n, _ in weeks], "color": _QUIET, "barMaxWidth": 18},
            {"type": "line", "name": "Precision so far, %", "data": shares, "color": _PLAIN, "yAxisIndex": 1},
        ],
    }


def timeline(looks: pl.DataFrame, encounters: pl.DataFrame | None, user: str, period: range, link: Link) -> Option:
    """One patient's `looks` (user, team, day, accesses, marked) in a lane for each team, under their encounters.

    `encounters` is None where the site has no such feed, which must not look like a patient who had none.
    """
    stays = [] if encounters is None else encounters.select("start_day", "end_day", "department").rows()
    first_lane = "Encounters" if stays else "No encounter feed" if encounters is None else "No encounters"
    lane = pl.when(pl.col("user") == user).then(pl.lit("This user")).otherwise(pl.col("team"))
    looks = looks.with_columns(lane=lane)
    teams = looks.filter(pl.col("user") != user)["lane"].value_counts().sort("count", "lane", descending=[True, False])
    named = teams["lane"].head(6).to_list()
    looks = looks.with_columns(lane=pl.when(lane.is_in(["This user", *named])).then(lane).otherwise(pl.lit("Others")))
    lanes = list(dict.fromkeys([first_lane, "This user", *(named or ["Nobody else"]), *looks["lane"]]))

    def points(name: str, rows: pl.DataFrame, colour: str, symbol: str, size: int) -> Option:
        data = [
            {
                "value": [row["day"] * DAY_MS, lanes.index(row["lane"])],
                "tip": f"{row['user']}, {row['team']}\n{_date(row['day'])}\nAccesses: {row['accesses']:,}",
                "link": link("user", row["user"]),
            }
            for row in rows.iter_rows(named=True)
        ]
        return {"type": "scatter", "name": name, "data": data, "color": colour, "symbol": symbol, "symbolSize": size}

    visits: list[Option | None] = []
    for start, end, department in stays:
        tip = f"{department or 'Encounter'}\n{_date(start)} to {'an open end' if end is None else _date(end)}"
        ends = max(start, period[0]), period[-1] if end is None else min(end, period[-1])
        visits += [*({"value": [day * DAY_MS, 0], "tip": tip} for day in ends), None]
    own = looks.filter(pl.col("user") == user)
    return {
        "useUTC": True,
        "legend": {"top": 0, "right": 0, "itemWidth": 14},
        "grid": {"left": 8, "right": 20, "top": 34, "bottom": 8, "containLabel": True},
        "xAxis": _TIME_AXIS | {"min": period[0] * DAY_MS, "max": period[-1] * DAY_MS},
        "yAxis": {
            "type": "category",
            "data": lanes,
            "inverse": True,
            "axisLabel": {"width": 170, "overflow": "truncate", "interval": 0},
            "axisLine": {"show": False},
            "axisTick": {"show": False},
            "splitLine": {"show": True},
        },
        "series": [
            points("These accesses", own.filter("marked"), _MARKED, "triangle", 13),
            points("This user otherwise", own.filter(~pl.col("marked")), _PLAIN, "diamond", 11),
            points("Everyone else", looks.filter(pl.col("user") != user), _QUIET, "circle", 8),
            {"type": "line", "name": "Encounter", "data": visits, "color": _VISIT}
            | {"symbol": "rect", "symbolSize": 9, "showAllSymbol": True, "lineStyle": {"width": 9}},
        ],
    }


def neighbourhood(ties: pl.DataFrame, centre: tuple[str, str], link: Link) -> Option:
    """A force-directed graph of `ties` (user, device, patient, accesses): user to patient, and user to device."""
    edges: dict[tuple[tuple[str, str], tuple[str, str]], int] = {}
    weights: dict[tuple[str, str], int] = {}
    for user, device, patient, accesses in ties.select("user", "device", "patient", "accesses").rows():
        ends = [("user", user), ("patient", patient), *([("device", device)] if device else [])]
        for node in ends:
            weights[node] = weights.get(node, 0) + accesses
        for node in ends[1:]:
            edges[ends[0], node] = edges.get((ends[0], node), 0) + accesses
    legend = [{"name": kind.title(), "icon": symbol} for kind, (symbol, _) in _NODES.items()]
    places = {node: place for place, node in enumerate(weights)}
    nodes = [
        {
            "name": f"{kind} {id}",
            "category": list(_NODES).index(kind),
            "symbolSize": 28 if (kind, id) == centre else min(22, 7 + 2 * math.log2(accesses)),
            "label": {"show": (kind, id) == centre, "fontWeight": "bold"},
            "tip": f"{kind.title()} {id}\nAccesses drawn: {accesses:,}",
            "link": link(kind, id),
        }
        for (kind, id), accesses in weights.items()
    ]
    links = [
        {"source": places[a], "target": places[b], "tip": f"{a[1]} and {b[1]}\nAccesses: {accesses:,}"}
        | {"lineStyle": {"width": min(4, 1 + math.log10(accesses)), "type": "dashed" if b[0] == "device" else "solid"}}
        for (a, b), accesses in edges.items()
    ]
    return {
        "legend": {"top": 0, "right": 0, "itemWidth": 14, "data": legend},
        "series": [
            {
                "type": "graph",
                "layout": "force",
                "force": {"initLayout": "circular", "repulsion": 70, "edgeLength": 55, "gravity": 0.22}
                | {"layoutAnimation": False},
                "roam": "move",
                "draggable": True,
                "emphasis": {"focus": "adjacency", "label": {"show": True}},
                "label": {"position": "right", "color": "#fff", "backgroundColor": "#10262e", "padding": [3, 5]},
                "lineStyle": {"color": _QUIET, "opacity": 0.5},
                "categories": [
                    {"name": kind.title(), "symbol": symbol, "itemStyle": {"color": colour}}
                    for kind, (symbol, colour) in _NODES.items()
                ],
                "data": nodes,
                "links": links,
            }
        ],
    }


def _date(day: int) -> str:
    return date_of(day).isoformat()
