"""Options and exit statuses that several commands share."""

import os
from collections.abc import Callable, Iterable
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from pryless.store.importing import Imported
    from pryless.workspace import Workspace

_Command = TypeVar("_Command", bound=Callable[..., Any])

REFUSED = 2
ROWS_SET_ASIDE = 3


class _Day(click.DateTime):
    name = "date"

    def get_metavar(self, *args: Any, **kwargs: Any) -> str:
        return "YYYY-MM-DD"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        moment: datetime = super().convert(value, param, ctx)
        return moment.date()


DAY = _Day(["%Y-%m-%d"])


def _workspace_path(ctx: click.Context, _: click.Parameter, given: Path | None) -> Path:
    return Path(given or ctx.obj or os.environ.get("PRYLESS_WORKSPACE") or "pryless-workspace")


workspace_option = click.option(
    "--workspace",
    type=click.Path(path_type=Path),
    metavar="DIR",
    callback=_workspace_path,
    help="The workspace folder. Default: $PRYLESS_WORKSPACE, else ./pryless-workspace.",
)
output_option = click.option(
    "-o", "--output", type=click.Path(path_type=Path, dir_okay=False), metavar="OUT", help="Write to this file."
)
first_option = click.option("--from", "first", type=DAY, help="The first day.")
last_option = click.option("--to", "last", type=DAY, help="The last day.")


def opened(path: Path) -> "Workspace":
    """Imported here, so that `--help` doesn't wait for Polars."""
    from pryless.workspace import Workspace

    return Workspace(path)


def pairs(ctx: click.Context, parameter: click.Parameter, given: Iterable[str]) -> dict[str, str]:
    """Reads repeated NAME=VALUE options."""
    if any("=" not in text for text in given):
        raise click.BadParameter(f"write it as {parameter.metavar}")
    return {name.strip().lower(): value for name, _, value in (text.partition("=") for text in given)}


def reading_options(command: _Command) -> _Command:
    for option in (
        click.option("--encoding", metavar="NAME", help="For text that isn't Unicode, such as cp1252."),
        click.option(
            "--time-format",
            multiple=True,
            metavar="[FIELD=]FORMAT",
            help="Such as '%d/%m/%Y %H:%M', or day-first, month-first, year-first or epoch.",
        ),
        click.option(
            "--map",
            "mapping",
            multiple=True,
            callback=pairs,
            metavar="FIELD=COLUMN",
            help="The column for a field. FIELD= leaves the field out.",
        ),
        click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path)),
    ):
        command = option(command)
    return command


def tell_what_was_left(read: "Imported") -> None:
    """Account for the rows that were not kept, and end with status 3 if some were unreadable."""
    for count, lacking in ((read.no_patient, "patient"), (read.no_user, "user")):
        if count:
            click.echo(f"Rows that name no {lacking}, and so are left out: {count:,}.", err=True)
    if read.set_aside:
        row, reason = read.reasons[0]
        click.echo(
            f"Rows set aside: {read.set_aside:,}, listed in {read.set_aside_file}. Row {row}: {reason}.", err=True
        )
        raise click.exceptions.Exit(ROWS_SET_ASIDE)
