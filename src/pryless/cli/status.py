"""pryless status"""

import json
from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option

_GAPS_SHOWN = 10


@click.command()
@click.option("--json", "as_json", is_flag=True, help="For programs.")
@workspace_option
def command(as_json: bool, workspace: Path) -> None:
    """Show counts, the period covered, and gaps in the feeds."""
    status = opened(workspace).status()
    if as_json:
        click.echo(json.dumps(status, indent=2))
        return
    gaps = [" to ".join(dict.fromkeys(gap.values())) for gap in status["gaps"]]
    more = f" and {len(gaps) - _GAPS_SHOWN:,} earlier gaps" if len(gaps) > _GAPS_SHOWN else ""
    lines = {
        "Accesses": "{accesses:,}" + (", from {first} to {last}" if status["accesses"] else ""),
        "Days with none": (", ".join(gaps[-_GAPS_SHOWN:]) or "none") + more,
        "Left out": "{set_aside:,} set aside, {no_patient:,} with no patient, {no_user:,} with no user",
        "Context": "{staff:,} staff, {patients:,} patients, {encounters:,} encounters",
        "Time zone": status["timezone"] or "not set; times are kept as written",
        "Analysis": "up to date" if status["analysed"] else "due: run `pryless analyze`",
        "Alerts": "{alerts:,}, of which {open_alerts:,} open; {improper:,} of {judged:,} judged were improper",
    }
    for label, line in lines.items():
        click.echo(f"{label:<16}{line.format(**status)}")
    for note in status["notes"]:
        click.echo(note)
