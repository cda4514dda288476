"""pryless account"""

import sys
from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option
from pryless.cli._tables import show_frame
from pryless.errors import Refusal

_ROLES = click.Choice(["admin", "officer", "viewer", "feed", "monitor"], case_sensitive=False)
_name = click.argument("name")
_password_stdin = click.option("--password-stdin", is_flag=True, help="Read the password from standard input.")


@click.group("account")
def command() -> None:
    """Manage who may sign in, and their API tokens."""


@command.command()
@_name
@click.option("--role", type=_ROLES, required=True, help="What the account may do.")
@click.option("--staff-user", default="", metavar="ID", help="The holder's own ID in the audit log.")
@_password_stdin
@workspace_option
def add(name: str, role: str, staff_user: str, password_stdin: bool, workspace: Path) -> None:
    """Add an account. One with no password can use tokens only."""
    asks = password_stdin or (role not in ("feed", "monitor") and sys.stdin.isatty())
    password = _password(password_stdin) if asks else None
    opened(workspace).accounts.add(name, role, password, staff_user)
    hint = "" if password else " It has no password, so it can use tokens only."
    click.echo(f"Added {name} as {role}.{hint}", err=True)


@command.command()
@_name
@click.option("--label", default="", help="What the token is for.")
@workspace_option
def token(name: str, label: str, workspace: Path) -> None:
    """Print a new API token. It can't be shown again."""
    click.echo(opened(workspace).accounts.token(name, label))


@command.command("list")
@click.option("--tokens", "of_tokens", is_flag=True, help="List the tokens in use instead.")
@workspace_option
def list_(of_tokens: bool, workspace: Path) -> None:
    """List the accounts."""
    accounts = opened(workspace).accounts
    show_frame(accounts.tokens() if of_tokens else accounts.list())


@command.command()
@_name
@click.option("--token", "number", type=int, help="Only this one, by its number in `account list --tokens`.")
@workspace_option
def revoke(name: str, number: int | None, workspace: Path) -> None:
    """Revoke an account's tokens."""
    click.echo(f"Tokens revoked: {opened(workspace).accounts.revoke(name, number)}.", err=True)


@command.command()
@_name
@_password_stdin
@workspace_option
def password(name: str, password_stdin: bool, workspace: Path) -> None:
    """Set a password. This signs the account out everywhere and lifts a lock-out."""
    opened(workspace).accounts.password(name, _password(password_stdin))


@command.command()
@_name
@click.option("--role", type=_ROLES, help="The new role.")
@click.option("--staff-user", metavar="ID", help="The holder's own ID in the audit log; empty to unlink.")
@workspace_option
def change(name: str, role: str | None, staff_user: str | None, workspace: Path) -> None:
    """Change an account's role, or link it to a member of staff."""
    if role is None and staff_user is None:
        raise Refusal("Say what to change, with --role or --staff-user.")
    opened(workspace).accounts.change(name, role, staff_user)


@command.command()
@_name
@workspace_option
def disable(name: str, workspace: Path) -> None:
    """Stop an account's sign-ins, sessions and tokens."""
    opened(workspace).accounts.disable(name)


@command.command()
@_name
@workspace_option
def enable(name: str, workspace: Path) -> None:
    """Let a disabled account work again."""
    opened(workspace).accounts.enable(name)


def _password(from_stdin: bool) -> str:
    if from_stdin:
        return sys.stdin.readline().rstrip("\r\n")
    if not sys.stdin.isatty():
        raise Refusal("There is no terminal at which to ask for the password. Give --password-stdin.")
    return str(click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True))
