"""pryless watch"""

from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option
from pryless.cli._tables import show_frame

_kind = click.argument("kind", type=click.Choice(["patient", "user"], case_sensitive=False))
_subject = click.argument("subject", metavar="ID")


@click.group("watch")
def command() -> None:
    """Keep the watch list: patients and users whose unexplained accesses count for more."""


@command.command()
@_kind
@_subject
@click.option("--reason", required=True, help="Why they are watched.")
@workspace_option
def add(kind: str, subject: str, reason: str, workspace: Path) -> None:
    """Put a patient or a user on the list."""
    opened(workspace).watch_list.add(kind, subject, reason)


@command.command("list")
@workspace_option
def list_(workspace: Path) -> None:
    """Show the list."""
    show_frame(opened(workspace).watch_list.list())


@command.command()
@_kind
@_subject
@workspace_option
def remove(kind: str, subject: str, workspace: Path) -> None:
    """Take a patient or a user off the list."""
    opened(workspace).watch_list.remove(kind, subject)
