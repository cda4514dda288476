"""Results as people read them in a terminal."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    import polars as pl

    from pryless.workspace import Workspace

_LONGEST_ID = 56


def show(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Aligned columns. Control characters in a cell are shown as escapes, so that the terminal doesn't obey them."""
    lines = [list(columns), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


def show_frame(frame: "pl.DataFrame") -> None:
    show([name.replace("_", " ") for name in frame.columns], frame.rows())


def _cell(value: object) -> str:
    if isinstance(value, datetime):
        from django.utils import timezone

        return f"{timezone.localtime(value):%Y-%m-%d %H:%M}"
    return "" if value is None else _printable(str(value))


def show_outliers(profiles: "pl.DataFrame", threshold: float, top: int = 10) -> None:
    """The LOF paper's tables: each kind's share of outliers, and its strangest IDs."""
    from pryless.profiles.scoring import is_outlier

    for (kind,), table in profiles.partition_by("kind", as_dict=True).items():
        if not table["score"].count():
            click.secho(f"{kind.capitalize()}s: {table['unusual'][0]}\n", bold=True)
            continue
        outliers = len(table.filter(is_outlier(threshold)))
        share = f"{outliers:,} of {len(table):,} ({outliers / len(table):.2%})"
        click.secho(f"{kind.capitalize()}s: {share} are outliers, with a score above {threshold:g}", bold=True)
        rows = table.head(top).select("id", "score", "density", "radius", "priority", "unusual").rows()
        show(
            (kind, "score", "density", "radius", "priority", "unusual for its"),
            (
                (_shortened(name), f"{score:5.2f}", density and f"{density:9.2f}", f"{radius:.4f}", priority, unusual)
                for name, score, density, radius, priority, unusual in rows
            ),
        )
        click.echo()


def _shortened(name: str) -> str:
    return name if len(name) <= _LONGEST_ID else f"{name[: _LONGEST_ID - 3]}..."


def show_top_alerts(workspace: "Workspace", top: int = 10) -> None:
    alerts = workspace.alerts("open")
    if alerts.is_empty():
        click.echo("No open alerts.")
        return
    click.secho(f"Open alerts: {len(alerts):,}. A risk is a reason to look, not a finding.\n", bold=True)
    for alert in alerts.head(top).iter_rows(named=True):
        who = f"patient {alert['patient_ids']}" if alert["patients"] == 1 else f"{alert['patients']} patients"
        days = " to ".join(dict.fromkeys([alert["first"][:10], alert["last"][:10]]))
        heading = f"#{alert['id']}  risk {alert['risk']:.3f}  user {alert['user']}, {who}, {days}"
        click.secho(_printable(heading), bold=True)
        click.echo(click.wrap_text(_printable(alert["reasons"]), 110, "    ", "    "))


def _printable(text: str) -> str:
    return text if text.isprintable() else repr(text)[1:-1]
