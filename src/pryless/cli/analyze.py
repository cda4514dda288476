"""pryless analyze"""

from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option


@click.command()
@click.option("--engine", type=click.Choice(["duckdb", "spark"]), default="duckdb", show_default=True)
@click.option("--full", is_flag=True, help="Redo a large log's whole history, not only its new days.")
@workspace_option
def command(engine: str, full: bool, workspace: Path) -> None:
    """Bring profiles, risks and alerts up to date, and show the top alerts."""
    from pryless.cli._tables import show_top_alerts
    from pryless.progress import bar

    site = opened(workspace)
    with bar() as progress:
        analysis = site.analyze(engine, full, progress)
    for note in analysis.notes:
        click.echo(note, err=True)
    show_top_alerts(site)
