"""What the benchmarks share: where the reference data is, and how a job is timed."""

import gzip
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

SHARED = Path(os.environ.get("PRYLESS_SHARED") or Path(__file__).parents[2] / "shared")
SITE_A = SHARED / "data/site-a"
LOF_PEERS = SHARED / "tools/lof_peers.py"
PRYLESS = Path(sys.executable).with_name("pryless")


def seconds(job: Callable[[], object], runs: int = 5) -> float:
    """The median time of a call."""
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return median(times)


# A child inherits its parent's peak memory, so a small process in between starts and measures it.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
sys.exit(status)
"""


def run(*command: object) -> tuple[float, float]:
    """The seconds and the peak megabytes of a whole process."""
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, command)], capture_output=True, text=True, check=False
    )
    if done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stderr}")
    taken, megabytes = map(float, done.stdout.split())
    return taken, megabytes


def site_a(workspace: Path) -> Path:
    """Import and analyse site A with its feeds."""
    for kind in ("accesses", "staff", "patients", "encounters"):
        run(PRYLESS, "--workspace", workspace, "import", *SITE_A.glob(f"{kind}.*"), "--as", kind)
    run(PRYLESS, "--workspace", workspace, "analyze")
    return workspace


def site_a_log(folder: Path) -> Path:
    """Unzipped, as the peers want it."""
    (log := folder / "site-a.csv").write_bytes(gzip.decompress((SITE_A / "accesses.csv.gz").read_bytes()))
    return log
