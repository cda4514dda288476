"""pryless verdict"""

from pathlib import Path
from typing import Any

import click

from pryless.cli._shared import DAY, opened, output_option, workspace_option
from pryless.cli._tables import show_frame


@click.group("verdict")
def command() -> None:
    """Give, list and withdraw verdicts. Each one re-ranks the queue."""


@command.command()
@click.argument("verdict", type=click.Choice(["improper", "proper"], case_sensitive=False))
@click.option("--alert", type=int, help="The alert to judge.")
@click.option("--user", metavar="ID", help="With --patient and --day: the accesses to judge, in place of an alert.")
@click.option("--patient", metavar="ID", help="Their patient.")
@click.option("--day", type=DAY, help="Their day.")
@click.option("--spot-check", is_flag=True, help="Count it as a spot check.")
@click.option("--note", default="", help="Why.")
@workspace_option
def add(workspace: Path, **terms: Any) -> None:
    """Judge an alert, or one user's accesses to one patient on one day."""
    click.echo(f"Stored as verdict {opened(workspace).verdicts.add(**terms)}.", err=True)


@command.command("list")
@click.option("--user", metavar="ID", help="Only those about this user.")
@click.option("--patient", metavar="ID", help="Only those about this patient.")
@output_option
@workspace_option
def list_(user: str | None, patient: str | None, output: Path | None, workspace: Path) -> None:
    """List the standing verdicts. With -o, write a row for each judged day, which `import --as verdicts` reads."""
    from pryless.output import write_table

    verdicts = opened(workspace).verdicts
    if output:
        write_table(verdicts.looks(user, patient), output)
    else:
        show_frame(verdicts.list(user, patient))


@command.command()
@click.argument("numbers", metavar="[NUMBER]...", type=int, nargs=-1)
@click.option("--imported", is_flag=True, help="Withdraw every imported verdict.")
@workspace_option
def withdraw(numbers: tuple[int, ...], imported: bool, workspace: Path) -> None:
    """Withdraw verdicts, by their numbers in `verdict list`. They stay on record."""
    click.echo(f"Verdicts withdrawn: {opened(workspace).verdicts.withdraw(*numbers, imported=imported)}.", err=True)


@command.command()
@workspace_option
def precision(workspace: Path) -> None:
    """Show each week's reviews, and the share of judged alerts that were improper.

    The range is a 95% interval.
    """
    show_frame(opened(workspace).verdicts.precision())
