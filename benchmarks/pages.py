"""How quickly the pages answer: ten people at once on site A, while full analyses run one after another.

    python benchmarks/pages.py [--people 10] [--seconds 60] [--pause 1] [--workspace DIR]

Each person has a session of their own. They open a page picked at random, about an ID picked at random, fetch its
tables and figures side by side as a browser does, and pause before the next; `--pause 0` never pauses. A page's
time runs from its request until the last of its parts has arrived. The load comes from this machine too.
"""

import argparse
import random
import shutil
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from common import site_a
from visiting import CHOICE, pages_of, served

from pryless import Workspace

TARGET_MS = 200


def under_load(people, pages, seconds, pause):
    times, deadline = defaultdict(list), time.monotonic() + seconds

    def browse(seed, person):
        rng = random.Random(seed)
        while time.monotonic() < deadline:
            time.sleep(rng.uniform(0, 2 * pause))
            name = rng.choice(list(pages))
            times[name].append(1000 * person.open(pages[name](rng)))

    with ThreadPoolExecutor(len(people)) as pool:
        browsing = [pool.submit(browse, seed, person) for seed, person in enumerate(people[1:])]
        while time.monotonic() < deadline:
            people[0].post("/data/analyse/")  # the next starts as soon as this one ends
            time.sleep(1)
        for each in browsing:
            each.result()
    return {name: times[name] for name in pages if times[name]}


def explore_seconds(person):
    """Rescoring all patients, with the list and the scatter. Each k is new to the server."""
    choices = [urlencode(CHOICE | {"kind": "patient", "neighbors": k}, doseq=True) for k in (3, 4, 6, 7, 8)]
    return float(np.median([person.open(f"/explore/results/?{choice}") for choice in choices]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--people", type=int, default=10)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--pause", type=float, default=1, help="mean seconds between one person's pages")
    parser.add_argument("--workspace", type=Path, help="use a copy of this analysed workspace, not site A")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        place = Path(folder, "workspace")
        workspace = Workspace(shutil.copytree(options.workspace, place) if options.workspace else site_a(place))
        pages = pages_of(workspace)
        with served(place) as sign_in:
            people = [sign_in() for _ in range(options.people + 1)]
            alone = {name: 1000 * people[0].open(page(random.Random(-1))) for name, page in pages.items()}
            explore = explore_seconds(people[0])
            times = under_load(people, pages, options.seconds, options.pause)
        accesses = workspace.status()["accesses"]

    print(f"{accesses:,} accesses; {options.people} people pausing {options.pause:g} s on average; analyses running")
    print(f"{'page':12}{'first, alone':>14}{'opened':>8}{'median ms':>11}{'p95 ms':>9}")
    times["all"] = [each for page in times.values() for each in page]
    for name, each in times.items():
        median, p95 = np.percentile(each, [50, 95])
        missed = "  over the target" if p95 > TARGET_MS else ""
        first = f"{alone[name]:.0f}" if name in alone else ""
        print(f"{name:12}{first:>14}{len(each):>8}{median:>11.0f}{p95:>9.0f}{missed}")
    print(f"Explore rescored all patients in {explore:.2f} s (median of five, before the load; the target is 1 s)")


if __name__ == "__main__":
    main()
