"""pryless import"""

from datetime import date
from pathlib import Path

import click

from pryless.cli._shared import DAY, opened, reading_options, tell_what_was_left, workspace_option
from pryless.errors import Refusal

_KINDS = ["accesses", "staff", "patients", "encounters", "verdicts", "logins"]


@click.command("import")
@reading_options
@click.option(
    "--as", "kind", type=click.Choice(_KINDS, case_sensitive=False), default="accesses", help="Default: accesses."
)
@click.option("--as-of", type=DAY, help="The day from which a staff or patient file holds.")
@click.option("--mapping", "saved", metavar="NAME", help="Use the column mapping saved under this name.")
@click.option("--save-mapping", metavar="NAME", help="Save the --map options under this name.")
@workspace_option
def command(
    files: tuple[Path, ...],
    mapping: dict[str, str],
    time_format: tuple[str, ...],
    encoding: str | None,
    kind: str,
    as_of: date | None,
    saved: str | None,
    save_mapping: str | None,
    workspace: Path,
) -> None:
    """Add accesses, context or verdicts to the workspace. Nothing is added twice."""
    from pryless.progress import bar

    site = opened(workspace)
    if saved:
        if saved not in (known := site.settings.mappings):
            raise Refusal(f"No mapping is saved as {saved!r}. Saved: {', '.join(known) or 'none'}. Use --save-mapping.")
        mapping = known[saved] | mapping
    with bar() as progress:
        read = site.import_files(files, kind, mapping, time_format, encoding, as_of=as_of, progress=progress)
    if save_mapping:
        site.configure(mappings={**site.settings.mappings, save_mapping: mapping})
    done = {"accesses": "added", "verdicts": "matched"}.get(kind, "added or changed")
    known_rows = f" Already known: {read.duplicates:,}." if read.duplicates else ""
    click.echo(f"{kind.capitalize()} {done}: {read.added:,}.{known_rows}", err=True)
    tell_what_was_left(read)
