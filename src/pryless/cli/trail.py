"""pryless trail"""

from datetime import date
from pathlib import Path

import click

from pryless.cli._shared import first_option, last_option, opened, output_option, workspace_option


@click.command("trail")
@click.option("--search", default="", help="Only entries whose account, subject or detail holds this text.")
@click.option("--action", default="", help="Only this action, such as `export`.")
@first_option
@last_option
@output_option
@workspace_option
def command(
    search: str, action: str, first: date | None, last: date | None, output: Path | None, workspace: Path
) -> None:
    """Export the trail of who did what in pryless. `pryless check` verifies it."""
    from pryless.casework import activate, trail
    from pryless.output import write_table

    activate(opened(workspace).store)
    # In batches, where `Workspace.trail` would hold years of entries at once.
    write_table(trail.export(None, search=search, action=action, first=first, last=last), output)
