"""Writes the command and settings references. `make docs` runs it, and a test fails when they are stale."""

import json
from collections.abc import Iterator
from pathlib import Path

import click

from pryless.cli import main
from pryless.settings import LARGEST, Settings, described

NOTE = "<!-- Written by `make docs`. -->"


def _help(command: click.Command, name: str, parent: click.Context | None) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=110, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```\n"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from _help(command.get_command(context, child), child, context)


def commands() -> str:
    opening = (
        "Results go to standard output or `-o`, and notes to standard error. The exit status is 0 when done, 2 when "
        "refused with\nnothing changed, and 3 when done but unreadable rows were set aside.\n"
    )
    return "\n".join([f"# Commands\n\n{NOTE}\n", opening, *_help(main, "pryless", None)])


def settings() -> str:
    rows = [f"| `{name}` | `{json.dumps(getattr(Settings(), name))}` | {text} |" for name, text in described().items()]
    opening = (
        "`pryless settings` shows them, and `pryless settings NAME=VALUE` changes one. Write a list with commas, and a "
        f"table\nas JSON. No number may be above {LARGEST:,}.\n"
    )
    return "\n".join([f"# Settings\n\n{NOTE}\n", opening, "| Name | Default | Meaning |", "|---|---|---|", *rows, ""])


PAGES = {"commands.md": commands, "settings.md": settings}

if __name__ == "__main__":
    for page, text in PAGES.items():
        Path(__file__).with_name(page).write_text(text())
