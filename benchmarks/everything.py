"""Every feature through each interface, cold and warm, on logs and tables that nothing was tuned to.

usage: python benchmarks/everything.py [LOG... | estimators]    (default: all, in about 15 minutes)

Cold is the first call in a new process or server, and warm is the second. A command is always a new process, so its
cold run is the one after installing, which compiles the kernels; that takes the same time for any log.
"""

import json
import os
import random
import shutil
import sys
import warnings
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch
from urllib.parse import urlencode

from common import LOF_PEERS, PRYLESS, run, seconds

import pryless

PEER_LIMIT_S = 30


def twice(job):
    return seconds(job, 1), seconds(job, 1)


def beside_the_fast_script(log, folder):
    """Taken in turns, so that a slow spell of the machine falls on both."""
    ours, theirs = [], []
    for _ in range(5):
        ours.append(run(PRYLESS, "lof", log, "-o", folder / "profiles.csv"))
        if theirs is not None:
            try:
                theirs.append(run("timeout", PEER_LIMIT_S, sys.executable, LOF_PEERS, "fast", log)[0])
            except SystemExit:
                theirs = None
    taken, megabytes = map(median, zip(*ours, strict=True))
    yield "lof", (taken,)
    yield "  peak, MB", f"{megabytes:.0f}"
    yield "  the fast script", (median(theirs),) if theirs else f"fails or >{PEER_LIMIT_S}"
    yield "  ratio", f"{median(theirs) / taken:.1f}x" if theirs else ""


def by_command(log, folder, access):
    command = partial(run, PRYLESS, "--workspace", folder / "workspace")
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(folder / "nothing-compiled")):
        yield "lof, cold", (command("lof", log)[0],)
    yield from beside_the_fast_script(log, folder)
    for name, words in {
        "--help": [],
        "init": [],
        "import": [log],
        "analyze": [],
        "status": [],
        "export accesses": ["-o", folder / "out.csv"],
        "export profiles": ["-o", folder / "out.csv"],
        "export alerts": ["-o", folder / "out.csv"],
        "report user": [access["user"], "-o", folder / "out.csv"],
        "report patient": [access["patient"], "-o", folder / "out.html"],
        "check": [],
        "prune": ["--before", "1990-01-01"],
        "backup": [folder / "backup.tar"],
    }.items():
        taken, megabytes = command(*name.split(), *words)
        yield name, (taken,)
        if name == "analyze":
            yield "  its peak, MB", f"{megabytes:.0f}"
    yield "import, again", (command("import", log)[0],)
    yield "restore", (run(PRYLESS, "--workspace", folder / "restored", "restore", folder / "backup.tar")[0],)


def in_python(log, folder, access):
    workspace, numbers = pryless.Workspace(folder / "python"), count()
    places = iter([workspace, pryless.Workspace(folder / "python-again")])
    jobs = {
        "find_outliers": lambda: pryless.find_outliers(log),
        "import_files": lambda: next(places).import_files(log),
        "analyze": lambda: workspace.analyze(full=True),
        "status": workspace.status,
        "accesses of a user": lambda: workspace.accesses(user=access["user"]),
        "profiles": workspace.profiles,
        "alerts": workspace.alerts,
        "report": lambda: workspace.report("patient", access["patient"]).write(folder / "out.html"),
        "export": lambda: workspace.export("accesses", folder / "out.parquet"),
        "check": workspace.check,
        "backup": lambda: workspace.backup(folder / f"{next(numbers)}.tar"),
    }
    return [(name, twice(job)) for name, job in jobs.items()]


def by_python(log, folder, access):
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        yield from fresh.submit(in_python, log, folder, access).result()


def by_server(log, folder, access):
    from visiting import pages_of, served

    pages, numbers = pages_of(pryless.Workspace(folder / "workspace")), count()
    user, patient = urlencode({"user": access["user"]}), urlencode({"kind": "patient", "id": access["patient"]})
    look = {"user": access["user"], "patient": access["patient"], "day": access["time"][:10], "verdict": "proper"}
    with served(folder / "workspace") as sign_in:
        person = sign_in()
        for name, page in pages.items():
            yield f"page: {name}", twice(partial(person.open, page(random.Random(1))))
        yield "page: first row's user", twice(partial(person.open, f"/user/?{urlencode({'id': access['user']})}"))
        for path in ("alerts", "profiles", f"accesses?{user}", f"reports/accesses?{patient}", "cases", "metrics"):
            yield f"API: GET {path.partition('?')[0]}", twice(partial(person.fetch, f"/api/{path}"))
        yield "API: POST verdicts", twice(partial(person.fetch, "/api/verdicts", json.dumps(look)))

        def post_accesses():
            person.fetch("/api/accesses", json.dumps([access | {"duration": next(numbers)} for _ in range(100)]))

        yield "API: POST accesses", twice(post_accesses)


def time_logs(names):
    import awkward_logs
    import polars as pl

    table = defaultdict(dict)
    with TemporaryDirectory() as scratch:
        for name, log in awkward_logs.written(names, Path(scratch)):
            print(f"Timing {name}", file=sys.stderr, flush=True)
            (folder := Path(scratch, name)).mkdir()
            access = pl.read_csv(log, infer_schema=False, n_rows=1).select("time", "user", "patient").row(0, named=True)
            for interface, timed in (("Command", by_command), ("Python", by_python), ("Server", by_server)):
                for feature, result in timed(log, folder, access):
                    shown = result if isinstance(result, str) else "/".join(f"{each:.2f}" for each in result)
                    table[interface, feature][name] = shown
            shutil.rmtree(folder)
    print(f"{'seconds, cold/warm':<36}" + "".join(f"{name:>14}" for name in names))
    for (interface, feature), cells in sorted(table.items(), key=lambda row: row[0][0]):
        print(f"{interface:<9}{feature:<27}" + "".join(f"{cells.get(name, ''):>14}" for name in names))


def main():
    # Imported here, so that the process that times Python's first calls starts with nothing loaded.
    import awkward_logs
    import estimators

    warnings.simplefilter("ignore")
    parts = sys.argv[1:] or [*awkward_logs.NAMES, "estimators"]
    if unknown := set(parts) - {*awkward_logs.NAMES, "estimators"}:
        raise SystemExit(f"Unknown: {unknown.pop()}. The logs are {', '.join(awkward_logs.NAMES)}.")
    if logs := [part for part in parts if part != "estimators"]:
        time_logs(logs)
    if "estimators" in parts:
        estimators.local_outlier_factors()
        estimators.collaborative_filters()


if __name__ == "__main__":
    main()
