"""pryless settings"""

import json
import re
from pathlib import Path

import click

from pryless.cli._shared import opened, pairs, workspace_option


@click.command()
@click.argument("changes", metavar="NAME=VALUE...", nargs=-1, callback=pairs)
@workspace_option
def command(changes: dict[str, str], workspace: Path) -> None:
    """Show the settings, or change some. Write a list with commas, and a table as JSON."""
    from pryless.cli._tables import show
    from pryless.settings import described

    site = opened(workspace)
    site.settings.changed(changes)  # so that only names of settings become keywords
    settings = site.configure(None, **changes) if changes else site.settings
    values = {name: getattr(settings, name) for name in described()}
    values["database"] = re.sub(r"(?<=://).*@|(?<=\?).*", "***", settings.database)
    shown = ((name, json.dumps(values[name]), meaning) for name, meaning in described().items())
    show(("setting", "value", "meaning"), (row for row in shown if row[0] in changes or not changes))
