"""pryless report"""

from datetime import date
from pathlib import Path

import click

from pryless.cli._shared import DAY, first_option, last_option, opened, output_option, workspace_option

_name = click.argument("name", metavar="ID")


@click.group("report")
def command() -> None:
    """Write a report: CSV by default, or a page for printing with `-o NAME.html`."""


@command.command()
@_name
@click.option("--for-patient", is_flag=True, help="The version to hand over: no risks, and no staff names or logins.")
@first_option
@last_option
@output_option
@workspace_option
def patient(
    name: str, for_patient: bool, first: date | None, last: date | None, output: Path | None, workspace: Path
) -> None:
    """Who opened this patient's record."""
    _accesses("for-patient" if for_patient else "patient", name, first, last, output, workspace)


@command.command()
@_name
@first_option
@last_option
@output_option
@workspace_option
def user(name: str, first: date | None, last: date | None, output: Path | None, workspace: Path) -> None:
    """What this user opened."""
    _accesses("user", name, first, last, output, workspace)


@command.command()
@click.argument("number", type=int)
@output_option
@workspace_option
def case(number: int, output: Path | None, workspace: Path) -> None:
    """A case's file. As a table, its evidence."""
    opened(workspace).report("case", number).write(output)


@command.command()
@first_option
@last_option
@output_option
@workspace_option
def review(first: date | None, last: date | None, output: Path | None, workspace: Path) -> None:
    """That the logs were reviewed, by whom, with what result, and which days had no data."""
    opened(workspace).report("review", None, first, last).write(output)


@command.command("sign-off")
@click.option("--from", "first", type=DAY, required=True, help="The first day.")
@click.option("--to", "last", type=DAY, required=True, help="The last day.")
@click.option("--note", default="", help="What was done and found.")
@workspace_option
def sign_off(first: date, last: date, note: str, workspace: Path) -> None:
    """Record that you have reviewed a period's logs. `report review` shows it."""
    signed = opened(workspace).sign_off(first, last, note)
    click.echo(f"Signed off {signed.accesses:,} accesses. Days with no data: {signed.days_without_data:,}.", err=True)


@command.command()
@click.option("--year", type=int, help="The year of discovery. Default: this one.")
@output_option
@workspace_option
def breaches(year: int | None, output: Path | None, workspace: Path) -> None:
    """The yearly breach log."""
    opened(workspace).report("breaches", year).write(output)


def _accesses(
    kind: str, name: str, first: date | None, last: date | None, output: Path | None, workspace: Path
) -> None:
    report = opened(workspace).report(kind, name, first, last)
    report.write(output)
    if report.table.is_empty():
        click.echo("That ID is known, but has no accesses in this period.", err=True)
