"""The command line. Each public module here holds one `command`, and keeps its heavy imports inside it."""

import atexit
import gc
import logging
import os
import pkgutil
import signal
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from pryless.cli._shared import REFUSED
from pryless.errors import Refusal


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [module.name.rstrip("_") for module in pkgutil.iter_modules(__path__) if module.name[0] != "_"]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"{__name__}.{'import_' if cmd_name == 'import' else cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            message = str(refusal)
        except BrokenPipeError:
            raise  # click ends quietly when the reader of a pipe has gone
        except OSError as error:
            message = f"{error.filename or 'A file'}: {error.strerror or error}. Check the path and the free space."
        click.echo(f"Error: {message}", err=True)
        raise click.exceptions.Exit(REFUSED)


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(self.format(record), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.option("--workspace", type=click.Path(path_type=Path), metavar="DIR", help="The workspace folder.")
@click.version_option(package_name="pryless")
@click.pass_context
def main(ctx: click.Context, workspace: Path | None) -> None:
    """Find improper access to patient records in a hospital's audit logs."""
    ctx.obj = workspace
    notes = logging.getLogger("pryless")
    notes.handlers = [_Notes()]
    notes.setLevel(logging.INFO)


def run() -> None:
    """The program. These settings are for a process of our own, so they aren't made when `main` is called."""
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")  # or idle BLAS threads spin on a core for 0.1 s
    os.environ.setdefault("MIMALLOC_ALLOW_THP", "0")  # or Arrow spends 0.15 s clearing huge pages that it barely uses
    sys.setswitchinterval(0.0002)  # a thread back from native code would wait 5 ms for its turn, every time
    gc.set_threshold(100_000)  # imports make many objects and little garbage
    atexit.register(gc.freeze)  # spares the last collection, which takes 0.1 s
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that unfinished files are removed
    main()
