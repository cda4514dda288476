"""pryless demo"""

import secrets
from pathlib import Path
from tempfile import TemporaryDirectory

import click

_FEEDS = ("accesses", "staff", "patients", "encounters")


@click.command()
@click.option("--no-serve", is_flag=True, help="Stop after printing the outliers and the alerts.")
@click.option("--accesses", type=click.IntRange(1000), default=1_000_000, show_default=True, help="The log's size.")
@click.option("--seed", type=click.IntRange(0), default=1, show_default=True)
@click.option("--port", type=click.IntRange(0, 65535), default=8000, show_default=True, help="0 picks a free port.")
@click.option(
    "--workspace", "folder", type=click.Path(path_type=Path), metavar="DIR", help="A new folder for the demo."
)
@click.pass_obj
def command(earlier: Path | None, no_serve: bool, accesses: int, seed: int, port: int, folder: Path | None) -> None:
    """Simulate a hospital in ./pryless-demo, analyse it, and serve it."""
    from pryless.cli._tables import show_outliers, show_top_alerts
    from pryless.errors import Refusal
    from pryless.profiles import PAPER_KINDS
    from pryless.progress import bar
    from pryless.simulate import simulate
    from pryless.workspace import Workspace

    # Never the default workspace, nor any that the demo didn't make: simulated rows must not join real ones.
    workspace = Workspace(folder or earlier or Path("pryless-demo", f"{accesses}-{seed}"))
    if workspace.store.create():
        with workspace.store.change() as change:
            change.note("demo", [accesses, seed])
    if workspace.store.note("demo") != [accesses, seed]:
        raise Refusal(f"{workspace.path} is another workspace. Give --workspace a new folder.")
    with bar() as progress:
        if not workspace.settings.site_name:
            click.echo(f"Simulating a hospital with {accesses:,} accesses, in {workspace.path}.", err=True)
            with TemporaryDirectory() as files:
                simulate(Path(files), accesses, seed, progress=progress)
                for feed in _FEEDS:
                    workspace.import_files(Path(files, f"{feed}.csv"), feed, progress=progress)
            workspace.configure(site_name="Simulated hospital")
        workspace.analyze(progress=progress)
    profiles = workspace.profiles()
    show_outliers(profiles.filter(profiles["kind"].is_in(PAPER_KINDS)), workspace.settings.threshold, top=5)
    show_top_alerts(workspace, top=5)
    if no_serve:
        return

    from pryless.web.server import serve

    password = secrets.token_urlsafe(12)
    if "demo" in workspace.accounts.list()["name"]:
        workspace.accounts.password("demo", password)
    else:
        workspace.accounts.add("demo", "admin", password)
    click.secho(f"\nSign in as demo, with the password {password}", bold=True)
    serve(workspace, port=port)
