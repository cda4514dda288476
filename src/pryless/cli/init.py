"""pryless init"""

from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option


@click.command()
@click.option("--timezone", metavar="ZONE", help="The site's time zone, such as Europe/London.")
@click.option("--database", metavar="URL", help="Keep casework in this PostgreSQL database rather than in SQLite.")
@workspace_option
def command(timezone: str | None, database: str | None, workspace: Path) -> None:
    """Create a workspace, or change its time zone or database."""
    opened(workspace).init(timezone, database)
    click.echo(f"The workspace at {workspace} is ready. Next: pryless import FILE", err=True)
