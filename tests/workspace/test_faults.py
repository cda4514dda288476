"""Each operation is killed at moments spread over its steps on disk, in a process of its own."""

import itertools
import signal
import subprocess
import sys

import pytest

from pryless import Workspace

pytestmark = pytest.mark.slow

VICTIM = """
import os, signal, sys
from datetime import date
from pryless import Workspace

folder, operation, fatal = sys.argv[1], sys.argv[2], int(sys.argv[3])
steps = 0

def step(event, arguments):
    global steps
    if event in ("os.rename", "os.remove", "sqlite3.connect", "fcntl.flock"):
        steps += 1
        if steps == fatal:
            os.kill(os.getpid(), signal.SIGKILL)

workspace = Workspace(folder)
sys.addaudithook(step)
eval("workspace." + operation)
print(steps)
"""
KILLS = 8


def run(workspace, operation, fatal):
    command = [sys.executable, "-c", VICTIM, str(workspace.path), operation, str(fatal)]
    return subprocess.run(command, cwd=workspace.path.parent, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    "operation",
    [
        "import_files('more.csv')",
        "analyze()",
        "compact()",
        "backup(f'{fatal}.tar')",
        "prune(date(2024, 6, 25))",
        "init(timezone='Europe/London')",
    ],
)
def test_a_killed_operation_leaves_all_or_nothing_and_a_rerun_finishes(workspace, tmp_path, operation):
    for number in range(9):
        (tmp_path / "more.csv").write_text(f"time,user,patient\n2024-06-30 23:0{number},u,p\n")
        if number < 8:
            workspace.import_files(tmp_path / "more.csv")
    workspace.backup(tmp_path / "before.tar")
    copies = (Workspace(tmp_path / f"copy-{number}") for number in itertools.count())

    def fresh():
        (copy := next(copies)).restore(tmp_path / "before.tar")
        return copy

    whole = fresh()
    before = whole.status()["accesses"]
    steps = int(run(whole, operation, 0).stdout)
    after, risks = whole.status()["accesses"], whole.accesses()["risk"].null_count()
    for fatal in range(steps, 0, -max(steps // KILLS, 1)):
        victim = fresh()
        assert run(victim, operation, fatal).returncode in (-signal.SIGKILL, 0)
        assert victim.check().problems == []
        assert victim.status()["accesses"] in (before, after)
        if (backup := tmp_path / f"{fatal}.tar").exists():
            next(copies).restore(backup)
        assert run(victim, operation, -fatal).returncode == 0
        assert not list(tmp_path.glob("*.partial"))
        assert (victim.status()["accesses"], victim.accesses()["risk"].null_count()) == (after, risks)
