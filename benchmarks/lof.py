"""The LOF job beside the scripts that people write for it: whole processes, and the scoring step alone.

usage: python benchmarks/lof.py
"""

import itertools
import runpy
import sys
import warnings
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from common import LOF_PEERS, PRYLESS, run, seconds, site_a_log

from pryless import PairwiseLOF


def whole_processes(name: str, log: Path, runs: int, usual_runs: int) -> None:
    jobs = {
        "pryless": ([PRYLESS, "lof", log, "-o", log.with_name("profiles.csv")], runs),
        "fast": ([sys.executable, LOF_PEERS, "fast", log], runs),
        "usual": ([sys.executable, LOF_PEERS, "usual", log], usual_runs),
    }
    measured: dict[str, list[tuple[float, float]]] = {job: [] for job in jobs}
    for turn in range(runs):  # in turns, so that a slow spell of the machine falls on all alike
        for job, (command, count) in jobs.items():
            if turn < count:
                measured[job].append(run(*command))
    ours = median(taken for taken, _ in measured["pryless"])
    for job, results in measured.items():
        if results:
            taken, megabytes = (median(column) for column in zip(*results, strict=True))
            print(f"{name:<22}{job:<9}{taken:8.2f} s {megabytes:7.0f} MB {taken / ours:6.1f}x", flush=True)


def scoring_step(log: Path) -> None:
    peers = runpy.run_path(str(LOF_PEERS))
    tables = list(peers["fast_features"](log))

    def with_pykdtree() -> None:
        for table in tables:
            scaled = (table - table.min(0)) / np.ptp(table, axis=0)
            for pair in itertools.combinations(range(10), 2):
                peers["fast_lof"](np.ascontiguousarray(scaled[:, pair]))

    ours = seconds(lambda: [PairwiseLOF(decimals=3).fit(table) for table in tables], runs=7)
    with warnings.catch_warnings(action="ignore"):
        theirs = seconds(with_pykdtree, runs=3)
    print(f"scoring step of site A: pryless {ours:.3f} s, pykdtree {theirs:.3f} s, {theirs / ours:.1f}x", flush=True)


def main() -> None:
    with TemporaryDirectory() as name:
        folder = Path(name)
        site = site_a_log(folder)
        pl.read_csv(site, n_rows=10_000).write_csv(small := folder / "small.csv")
        run(PRYLESS, "lof", small)  # compiles, if need be
        whole_processes("site A", site, runs=7, usual_runs=3)
        scoring_step(site)
        whole_processes("its first 10,000 rows", small, runs=5, usual_runs=3)


if __name__ == "__main__":
    main()
