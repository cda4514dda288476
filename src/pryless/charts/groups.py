"""Figures of groups: risk for each pair of them, and which are alike."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pryless.charts import Option

KEPT_PERCENTILE = 90
_LABEL = {"width": 110, "overflow": "truncate", "fontSize": 11}


def heat_map(labels: Mapping[str, Sequence[str]], risks: NDArray[Any], counts: NDArray[Any]) -> Option:
    """`labels` names the columns, then the rows. Both arrays are indexed by column first."""
    (x_title, across), (y_title, down) = labels.items()
    cells = [
        {
            "value": [x, y, round(float(risk), 4)],
            "tip": f"{x_title}: {across[x]}\n{y_title}: {down[y]}\n{risk:.1%}; rows: {counts[x, y]:,}",
        }
        for (x, y), risk in np.ndenumerate(risks)
    ]
    return {
        "grid": {"top": 8, "right": 72, "bottom": 8, "left": 8},
        "xAxis": _axis(x_title, across, rotate=60),
        "yAxis": _axis(y_title, down) | {"inverse": True},
        "visualMap": {
            "min": round(float(risks.min()), 4),
            "max": round(float(risks.max()), 4) + 1e-4,
            "text": [f"{risks.max():.1%}", f"{risks.min():.1%}"],
            "precision": 3,
            "right": 0,
            "top": "middle",
            "inRange": {"color": ["#fff7e0", "#f5a54a", "#a11d21"]},
        },
        "series": [{"type": "heatmap", "data": cells, "progressive": 0}],
    }


def _axis(title: str, values: Sequence[str], rotate: int = 0) -> Option:
    label = _LABEL | {"interval": 0, "rotate": rotate}
    return {"type": "category", "data": list(values), "name": title, "nameLocation": "middle", "axisLabel": label}


def similarity_graph(names: Sequence[str], similarity: NDArray[Any]) -> Option:
    """As in the paper, only ties from the 90th percentile of strength up are kept, and only the nodes they join."""
    first, second = np.triu_indices(len(names), 1)
    ties = similarity[first, second]
    kept = np.flatnonzero(np.abs(ties) >= np.percentile(np.abs(ties), KEPT_PERCENTILE)) if len(ties) else ties[:0]
    edges = [
        {
            "source": str(first[tie]),
            "target": str(second[tie]),
            "tip": f"{names[int(first[tie])]}\n{names[int(second[tie])]}\nCosine {ties[tie]:.2f}",
            "lineStyle": {
                "color": "#0072b2" if ties[tie] > 0 else "#d1372c",
                "type": "solid" if ties[tie] > 0 else "dashed",
                "width": round(0.5 + 3 * float(ties[tie]) ** 2, 2),
            },
        }
        for tie in kept
    ]
    joined = sorted({int(ends[tie]) for tie in kept for ends in (first, second)})
    graph = {
        "type": "graph",
        "layout": "circular",
        "top": 40,
        "bottom": 40,
        "symbolSize": 10,
        "color": "#8a8f98",
        "label": _LABEL | {"show": True, "position": "top"},
        "lineStyle": {"opacity": 0.8, "curveness": 0.15},
        "emphasis": {"focus": "adjacency"},
        "data": [{"id": str(node), "name": names[node]} for node in joined],
        "edges": edges,
    }
    return {"series": [graph]}
