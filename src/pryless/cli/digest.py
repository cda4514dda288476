"""pryless digest"""

from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option


@click.command("digest")
@click.option("--dry-run", is_flag=True, help="Print the message and send nothing.")
@workspace_option
def command(dry_run: bool, workspace: Path) -> None:
    """E-mail the counts of open alerts and of deadlines. The message holds no patient data."""
    site = opened(workspace)
    message = site.digest(dry_run)
    if dry_run:
        click.echo(message)
    else:
        click.echo(f"Sent to {', '.join(site.settings.mail_to)}.", err=True)
