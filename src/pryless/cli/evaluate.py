"""pryless evaluate"""

from pathlib import Path
from typing import Any

import click

from pryless.cli._shared import opened, workspace_option

_FILE = click.Path(path_type=Path, dir_okay=False)


@click.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@click.option("--label", metavar="COLUMN", help="The labels. Default: label, verdict, improper, target or y.")
@click.option("--positive", metavar="VALUE", help="The label to find. Default: 1, true, yes or improper.")
@click.option("--user", metavar="COLUMN", help="Default: user; if there is none, the user's groups taken together.")
@click.option("--patient", metavar="COLUMN", help="The other side of each pair. Default: patient.")
@click.option("--user-group", "--user-groups", "user_groups", multiple=True, metavar="COLUMN,...", help="Such as role.")
@click.option(
    "--patient-group", "--patient-groups", "patient_groups", multiple=True, metavar="COLUMN,...", help="Such as clinic."
)
@click.option("--feature", "--features", "features", multiple=True, metavar="COLUMN,...", help="Numbers or flags.")
@click.option("--context", metavar="COLUMN", help="The relation between the two, such as relative or colleague.")
@click.option("--time", metavar="COLUMN", help="Orders the rows, for histories and --split time. Default: time.")
@click.option("--time-format", metavar="FORMAT", help="Such as '%d/%m/%Y %H:%M', or day-first or month-first.")
@click.option("--encoding", metavar="NAME", help="For text that isn't Unicode, such as cp1252.")
@click.option(
    "--split", type=click.Choice(["random", "user", "time"]), help="Default: random for a file, user for verdicts."
)
@click.option("--folds", type=click.IntRange(2, 100), default=5, show_default=True, help="Outer folds.")
@click.option("--groups-only", is_flag=True, help="Hide users' and patients' IDs from the collaborative filter.")
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option(
    "-o", "--output", type=_FILE, default="evaluation.html", show_default=True, metavar="OUT", help="The HTML report."
)
@click.option("--table", type=_FILE, metavar="OUT", help="Also write the figures as CSV, Parquet or JSON Lines.")
@workspace_option
def command(
    file: Path | None,
    split: str | None,
    folds: int,
    groups_only: bool,
    seed: int,
    output: Path,
    table: Path | None,
    workspace: Path,
    **request: Any,
) -> None:
    """Compare the collaborative filter with its baselines, on a labelled FILE or on the workspace's verdicts."""
    _check_outputs(file, output, table)
    if not file and any(request.values()):
        raise click.UsageError("Options that name columns need a FILE. Without one, the verdicts are evaluated.")
    from pryless.cli._tables import show
    from pryless.evaluation import comparison, reading, report
    from pryless.output import write_table, write_text
    from pryless.progress import bar

    with bar() as progress:
        if file:
            labelled = reading.read_labelled(file, reading.Request(**request))
            result = comparison.compare(labelled, split or "random", folds, not groups_only, seed, progress)
        else:
            result = opened(workspace).evaluate(split or "user", folds, not groups_only, seed, progress)
    for heading, cells in result.tables().items():
        click.secho(heading, bold=True)
        show(cells.columns, cells.rows())
        click.echo()
    for note in result.notes:
        click.echo(note, err=True)
    write_text(report.html(result), output)
    click.echo(f"The report is in {output}.", err=True)
    if table:
        write_table(result.summary, table)


def _check_outputs(file: Path | None, output: Path, table: Path | None) -> None:
    """Before the work, which can take minutes."""
    if output.suffix.lower() not in (".html", ".htm", ""):
        raise click.BadParameter("the report is HTML; use --table for the figures", param_hint="-o")
    if table and table.suffix.lower() not in (".csv", ".tsv", ".parquet", ".jsonl"):
        raise click.BadParameter("end it in .csv, .tsv, .parquet or .jsonl", param_hint="--table")
    for path, option in ((output, "-o"), (table, "--table")):
        if path and not path.parent.is_dir():
            raise click.BadParameter(f"there is no folder {path.parent}", param_hint=option)
        if path and file and path.exists() and file.exists() and path.samefile(file):
            raise click.BadParameter("it would overwrite the labelled table; choose another name", param_hint=option)
