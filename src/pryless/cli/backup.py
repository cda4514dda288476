"""pryless backup"""

import time
from pathlib import Path

import click

from pryless.cli._shared import opened, output_option, workspace_option


@click.command()
@click.argument("file", required=False, type=click.Path())
@output_option
@workspace_option
def command(file: str | None, output: Path | None, workspace: Path) -> None:
    """Write the whole workspace to one file, also while the server runs. FILE may be a folder."""
    from pryless.progress import bar

    if file and output:
        raise click.UsageError("Give FILE or -o, not both.")
    path = Path(file or output or ".")
    if path.is_dir() or (file or "").endswith("/"):
        path /= f"pryless-{time.strftime('%Y-%m-%d-%H%M%S')}.tar"
    with bar() as progress:
        opened(workspace).backup(path, progress)
    click.echo(path)
    click.echo("The backup holds patient data and isn't encrypted. Keep it as safely as the workspace.", err=True)
