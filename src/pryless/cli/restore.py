"""pryless restore"""

from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@workspace_option
def command(file: Path, workspace: Path) -> None:
    """Verify a backup and put it in place. The present workspace is moved aside, never deleted."""
    from pryless.progress import bar

    with bar() as progress:
        aside = opened(workspace).restore(file, progress)
    click.echo(f"Restored {workspace}. Accounts, passwords and tokens are as they were at the backup.", err=True)
    if aside:
        click.echo(f"What was there is now at {aside}.", err=True)
