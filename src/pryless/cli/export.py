"""pryless export"""

from pathlib import Path

import click

from pryless.cli._shared import opened, output_option, workspace_option


@click.command()
@click.argument("table", type=click.Choice(["accesses", "profiles", "alerts", "set-aside"]))
@output_option
@workspace_option
def command(table: str, output: Path | None, workspace: Path) -> None:
    """Write a table as CSV, or as Parquet or JSON Lines by the extension of OUT."""
    opened(workspace).export(table, output)
