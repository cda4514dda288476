"""pryless feeds"""

from pathlib import Path

import click

from pryless.cli._shared import opened, workspace_option


@click.command("feeds")
@workspace_option
@click.option("--forget", metavar="NAME", help="Stop expecting a feed that has been retired.")
def command(workspace: Path, forget: str | None) -> None:
    """List the live feeds, when each last delivered, and anything that is held up."""
    from pryless import intake

    store = opened(workspace).store
    if forget:
        from pryless.casework import activate, trail

        activate(store)
        intake.forget(store, forget)
        trail.record(None, "feed forgotten", forget)
    feeds = intake.feeds(store)
    for feed in feeds:
        click.echo(f"{feed.name}: {'SILENT since' if feed.silent else 'last heard'} {feed.last:%Y-%m-%d %H:%M:%S %Z}")
    if not feeds:
        click.echo("No live feed has delivered yet.")
    for sentence in intake.trouble(store):
        click.echo(sentence)
