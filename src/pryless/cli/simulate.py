"""pryless simulate"""

from pathlib import Path

import click


@click.command("simulate")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path, file_okay=False))
@click.option("--accesses", type=int, default=1_000_000, show_default=True, metavar="N", help="Rows in the log.")
@click.option("--seed", type=int, default=0, show_default=True, metavar="S", help="The same seed gives the same files.")
@click.option(
    "--shape",
    default="general",
    show_default=True,
    metavar="NAME",
    help="The kind of hospital: general, community, patchy, ambulatory or teaching.",
)
@click.option("--days", type=int, metavar="D", help="Days that the log covers. Default: the shape's own.")
def command(folder: Path, accesses: int, seed: int, shape: str, days: int | None) -> None:
    """Write a simulated hospital's files and their truth."""
    from pryless import progress
    from pryless.simulate import FILES, simulate

    with progress.bar() as report:
        simulate(folder, accesses, seed, shape, report, days)
    click.echo(f"Wrote a simulated hospital with {accesses:,} accesses to {folder}: {', '.join(FILES)}.", err=True)
