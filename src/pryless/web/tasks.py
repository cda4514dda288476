"""What a job's own process does. It reads its order from standard input, and reports in lines of JSON."""

import json
import logging
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from io import StringIO
from typing import Any

from pryless import casework, triage
from pryless.casework.models import Account
from pryless.casework.verdicts import guidance
from pryless.errors import Refusal
from pryless.readers import Source
from pryless.web.logs import keep_log
from pryless.workspace import Workspace

_reporting = threading.Lock()


def _report(**news: object) -> None:
    with _reporting:  # progress can come from several threads
        print(json.dumps(news, default=str), flush=True)


def _progress(stage: str, fraction: float) -> None:
    _report(stage=stage, fraction=fraction)


def _analyse(workspace: Workspace) -> dict[str, Any]:
    return asdict(workspace.analyze(progress=_progress, by="server"))


def _import(workspace: Workspace, path: str, name: str, by: int, **reading: Any) -> dict[str, Any]:
    source = replace(Source.of_path(path), name=name)
    notes = StringIO()  # what the command line would print, such as a file in a zip that was passed over
    logging.getLogger("pryless").addHandler(logging.StreamHandler(notes))
    imported = workspace.import_files([source], progress=_progress, by=Account.objects.get(pk=by), **reading)
    return asdict(imported) | {"notes": notes.getvalue().splitlines()}


def _evaluate(workspace: Workspace) -> dict[str, Any]:
    from pryless.evaluation import figures, report, verdicts

    _progress("Gathering the verdicts", 0)
    table = triage.verdict_table(workspace.store, guidance())
    if shortfall := verdicts.shortfall(table):
        return {"shortfall": shortfall}
    result = verdicts.evaluate(table, progress=_progress)
    return {
        "tables": [(title, table.columns, table.rows()) for title, table in result.tables().items()],
        "notes": result.notes,
        "figures": [asdict(figure) for figure in figures.figures(result)],
        "html": report.html(result),
    }


_TASKS: dict[str, Callable[..., dict[str, Any]]] = {"analyse": _analyse, "import": _import, "evaluate": _evaluate}


def _main() -> None:
    keep_log(logging.WARNING)  # notes can name files and columns
    order = json.load(sys.stdin)
    with suppress(BrokenPipeError):  # the server has gone
        try:
            workspace = Workspace(order.pop("workspace"))
            casework.activate(workspace.store)
            _report(result=_TASKS[order.pop("task")](workspace, **order))
        except Refusal as refusal:
            _report(error=str(refusal))
        except Exception:
            logging.getLogger("pryless.web.tasks").exception("Background work failed.")


if __name__ == "__main__":
    _main()
