"""How long a patient's or a user's report on site A takes: as a whole command, and in the running app.

The targets are 1.5 s and 200 ms. Each report is also checked against the log itself.

    python benchmarks/reports.py [--workspace DIR] [--runs N]
"""

import argparse
import shutil
import tempfile
from functools import partial
from pathlib import Path
from statistics import median
from urllib.parse import urlencode

import polars as pl
from common import PRYLESS, SITE_A, run, seconds, site_a
from visiting import served


def subjects():
    """The median and the busiest ID of each kind, with their rows of the log."""
    log = pl.read_csv(next(SITE_A.glob("accesses*")), infer_schema=False)
    for kind in ("patient", "user"):
        ids = log.group_by(kind).len().sort("len", kind)[kind]
        for which, name in (("median", ids[len(ids) // 2]), ("busiest", ids[-1])):
            yield kind, which, name, log.filter(pl.col(kind) == name)


def accesses_in(table):
    return sorted(table.select(pl.col("time").str.head(19).str.replace("T", " "), "user", "patient").rows())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workspace", type=Path, help="An analysed site A to copy, in place of importing it.")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        workspace = Path(folder, "workspace")
        shutil.copytree(options.workspace, workspace) if options.workspace else site_a(workspace)
        print("| Report | Accesses | Format | Command (s) | In the app (ms) |\n|---|---|---|---|---|")
        with served(workspace) as sign_in:
            person = sign_in()
            for kind, which, name, logged in subjects():
                address = f"/api/reports/accesses?{urlencode({'kind': kind, 'id': name})}&format="
                if accesses_in(pl.read_csv(person.fetch(f"{address}csv"), infer_schema=False)) != accesses_in(logged):
                    raise SystemExit(f"The report on {kind} {name} differs from the log.")
                for form in ("csv", "html"):
                    command = PRYLESS, "--workspace", workspace, "report", kind, name, "-o", Path(folder, f"out.{form}")
                    whole_s = median(run(*command)[0] for _ in range(options.runs))
                    app_s = seconds(partial(person.fetch, address + form), options.runs)
                    print(f"| {which} {kind} | {logged.height:,} | {form} | {whole_s:.2f} | {1000 * app_s:.0f} |")


if __name__ == "__main__":
    main()
