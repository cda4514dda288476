"""pryless check"""

from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option
from pryless.errors import Refusal


@click.command()
@click.option("--expect", metavar="HASH", help="A hash from an earlier check, which the trail must still hold.")
@workspace_option
def command(expect: str | None, workspace: Path) -> None:
    """Verify the manifest, the checksums and the trail, and print the trail's latest hash."""
    from pryless.progress import bar

    with bar() as progress:
        checked = opened(workspace).check(expect, progress)
    if len(checked.problems) == 1 and not checked.latest_hash:  # such as a server that is down: it has its own remedy
        raise Refusal(checked.problems[0])
    if checked.problems:
        raise Refusal("\n".join([*checked.problems, "Keep this workspace as it is, and restore a backup beside it."]))
    click.echo(f"Whole: {checked.files:,} files and {checked.trail_entries:,} trail entries.", err=True)
    click.echo("Keep the trail's latest hash somewhere else, to give to --expect next time:", err=True)
    click.echo(checked.latest_hash)
