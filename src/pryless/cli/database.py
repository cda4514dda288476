"""pryless database"""

from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option
from pryless.errors import Refusal


@click.group("database")
def command() -> None:
    """Move casework (accounts, alerts, cases and the trail) between SQLite and PostgreSQL."""


@command.command()
@click.argument("url")
@workspace_option
def move(url: str, workspace: Path) -> None:
    """Copy casework to the empty PostgreSQL database at URL and go on there. The word `sqlite` moves it back."""
    from pryless.casework import trail

    if not url.strip():  # as from an unset variable
        raise Refusal("Give a PostgreSQL URL, or the word sqlite.")
    place = "PostgreSQL" if opened(workspace).configure(database=url).database else "SQLite"
    trail_now = trail.verify()
    ending = f"{trail_now.entries:,} entries and ends in {trail_now.latest_hash}"
    click.echo(f"Casework is in {place}. The trail has {ending}.", err=True)
    for problem in trail_now.problems:
        click.echo(problem, err=True)


@command.command()
@click.argument("url")
@workspace_option
def repoint(url: str, workspace: Path) -> None:
    """Reach the same PostgreSQL database by a new URL, after its password or host has changed."""
    opened(workspace).repoint(url)
