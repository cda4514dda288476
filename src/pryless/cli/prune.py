"""pryless prune"""

from datetime import date
from pathlib import Path

import click

from pryless.cli._shared import DAY, opened, workspace_option
from pryless.errors import Refusal


@click.command()
@click.option("--before", type=DAY, help="The first day to keep. Default: by the retention_days setting.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@click.option("--yes", is_flag=True, help="Don't ask first.")
@workspace_option
def command(before: date | None, dry_run: bool, yes: bool, workspace: Path) -> None:
    """Remove accesses past the retention period. Cases, evidence, verdicts, reviews and the trail stay."""
    site = opened(workspace)
    before = before or site.retention_start()
    counts = site.prune(before, dry_run=True)
    what = "{accesses:,} accesses, {encounters:,} encounters and {set_aside:,} set-aside rows".format(**counts)
    click.echo(f"Before {before} there are {what}.")
    if dry_run:
        return
    try:
        if any(counts.values()) and not yes:
            click.confirm("Remove them for good?", abort=True, err=True)
    except click.Abort:
        raise Refusal("Nothing was removed. Answer y, or give --yes.") from None
    site.prune(before)
    click.echo("Done.", err=True)
