"""The whole of `pryless analyze` on site A beside the usual LOF script, and what a live update and a verdict cost."""

import sys
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import polars as pl
from common import LOF_PEERS, PRYLESS, run, seconds, site_a, site_a_log

from pryless import Workspace, triage
from pryless.readers import Source

RUNS = int(sys.argv[1]) if len(sys.argv) > 1 else 3


def main(folder):
    log, workspace = site_a_log(folder), Workspace(site_a(folder / "workspace"))
    jobs = {
        "usual LOF script": (sys.executable, LOF_PEERS, "usual", log),
        "pryless analyze": (PRYLESS, "analyze", "--full", "--workspace", workspace.path),
    }
    rounds = [{name: run(*command) for name, command in jobs.items()} for _ in range(RUNS)]
    times = {name: median(each[name][0] for each in rounds) for name in jobs}
    for name in jobs:
        megabytes = max(each[name][1] for each in rounds)
        print(f"{name:28}{times[name]:7.2f} s{megabytes:7.0f} MB{times['usual LOF script'] / times[name]:6.1f}x")

    last_day, patients = workspace.status()["last"], count(1)

    def one_access():
        row = f"time,user,patient\n{last_day} 12:00:00,1,{next(patients)}\n"
        workspace.import_files([Source.of_bytes("live.csv", row.encode())], live=True)
        workspace.update()

    looks = triage.episode_looks(workspace.store).unique("episode", maintain_order=True).head(50)
    guidance = triage.Guidance(verdicts=looks.with_columns(improper=True, judgement=pl.col("episode")))
    for name, job in (
        ("one access, into the queue", one_access),
        ("re-ranking, 50 verdicts", lambda: triage.rerank(workspace.store, guidance)),
        ("explaining a look", lambda: triage.explain(workspace.store, *looks.select("user", "patient", "day").row(0))),
    ):
        print(f"{name:28}{seconds(job, RUNS):7.2f} s")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(Path(scratch))
