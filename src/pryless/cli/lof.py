"""pryless lof"""

from dataclasses import replace
from pathlib import Path

import click

from pryless.cli._shared import output_option, reading_options, tell_what_was_left


@click.command()
@reading_options
@output_option
@click.option("-k", "--k", "--neighbors", "neighbors", type=int, help="How many neighbours. Default: 5.")
@click.option(
    "--features",
    multiple=True,
    metavar="[KIND=]NAME,NAME...",
    help="From frequency, mean, mode, std, min, p5, q1, median, q3, p95 and max. Default: all but frequency.",
)
@click.option("--scaling", type=click.Choice(["minmax", "zscore", "decimal"]), help="Default: minmax.")
@click.option("--threshold", type=float, help="A score above this is an outlier. Default: 2.")
@click.option(
    "--duration-cap",
    "duration_cap_s",
    type=float,
    metavar="SECONDS",
    help="For a log with no durations. Default: 1800.",
)
@click.option(
    "--timezone", metavar="ZONE", help="The site's zone, for a log that mixes times with and without offsets."
)
def command(
    files: tuple[Path, ...],
    mapping: dict[str, str],
    time_format: tuple[str, ...],
    encoding: str | None,
    output: Path | None,
    features: tuple[str, ...],
    **options: object,
) -> None:
    """Find a log's unusual users, patients, devices and routines, with no workspace."""
    from pryless.outliers import find_outliers
    from pryless.output import write_table
    from pryless.progress import bar
    from pryless.settings import Settings

    settings = {name: value for name, value in options.items() if value is not None}
    chosen = (text.lower().replace(" ", "").rpartition("=") for text in features)
    settings["features"] = {kind or "all": names.split(",") for kind, _, names in chosen}
    if output and output.exists() and any(file.exists() and output.samefile(file) for file in files):
        raise click.BadParameter("it would overwrite the log; choose another name", param_hint="-o")
    with bar() as progress:
        found = find_outliers(files, mapping, time_format, encoding, progress, **settings)
    read = found.read
    if found.set_aside is not None:
        read = replace(read, set_aside_file=Path(f"{output or files[0].name}.set-aside.csv"))
        write_table(found.set_aside, read.set_aside_file)
    if output:
        write_table(found.profiles, output)
        for reason in found.profiles.filter(found.profiles["score"].is_null()).unique("kind").rows(named=True):
            click.echo(f"{reason['kind'].capitalize()}s: {reason['unusual']}", err=True)
    else:
        from pryless.cli._tables import show_outliers

        show_outliers(found.profiles, Settings().changed(settings).threshold)
    shared = f" Rows that the files share were counted once: {read.duplicates:,}." if read.duplicates else ""
    click.echo(f"Accesses read: {read.added:,}.{shared}", err=True)
    tell_what_was_left(read)
