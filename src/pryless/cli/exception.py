"""pryless exception"""

from datetime import date
from pathlib import Path
from typing import Any

import click

from pryless.cli._shared import DAY, opened, workspace_option
from pryless.cli._tables import show_frame


@click.group("exception")
def command() -> None:
    """Allow certain accesses for a reason and a time, such as for a research study."""


@command.command()
@click.option("--user", metavar="ID", help="Only this user's accesses.")
@click.option("--patient", metavar="ID", help="Only accesses to this patient.")
@click.option("--department", help="Only accesses by this department's staff.")
@click.option("--from", "first", type=DAY, help="The first day. Default: all the past.")
@click.option("--until", "--to", "last", type=DAY, required=True, help="The last day.")
@click.option("--reason", required=True, help="Why these accesses are allowed.")
@workspace_option
def add(workspace: Path, **terms: Any) -> None:
    """Add an exception for the accesses that match all that you give."""
    click.echo(f"Stored as exception {opened(workspace).exceptions.add(**terms)}.", err=True)


@command.command("list")
@workspace_option
def list_(workspace: Path) -> None:
    """List the exceptions."""
    show_frame(opened(workspace).exceptions.list())


@command.command()
@click.argument("number", type=int)
@click.option("--on", "last", type=DAY, help="Its new last day. Without this it no longer covers the past either.")
@workspace_option
def end(number: int, last: date | None, workspace: Path) -> None:
    """End an exception early, or withdraw it."""
    opened(workspace).exceptions.end(number, last)
