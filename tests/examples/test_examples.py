"""Runs the manual's examples as written: each page's shell blocks as one script, and then its Python blocks.

A block under the line `<!-- not run: REASON -->` is left out.
"""

import doctest
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
import trustme
from markdown_it import MarkdownIt
from pairs import ward_table
from reading import audit_event, audit_message

import pryless
from pryless.simulate import simulate

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PRELUDE = Path(__file__).with_name("prelude.sh").read_text()
SET_UP = """
pryless init --timezone Europe/London
for kind in accesses staff patients encounters; do pryless import $kind.csv --as $kind; done
pryless analyze
pryless import verdicts.csv --as verdicts
pryless trail -o trail.jsonl
"""


def examples(page, language):
    blocks, above = [], ""
    for token in MarkdownIt().parse(page.read_text()):
        indented_commands = token.type == "code_block" and token.content.startswith(("pryless ", "curl "))
        if ("sh" if indented_commands else token.info) == language and not above.startswith("<!-- not run: "):
            blocks.append(token.content)
        above = token.content
    return "".join(blocks)


def run(folder, *command):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("PRYLESS_")}
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    subprocess.run(command, cwd=folder, env=inherited | path, stdin=subprocess.DEVNULL, check=True)


def write_logs(folder):
    log = pl.read_csv(folder / "accesses.csv", infer_schema=False)
    for name in ("export.csv", "audit-log.csv"):
        log.write_csv(folder / name)
    log.head(20).write_excel(folder / "export.xlsx")
    for name, rows in (("jan.csv", log.head(20)), ("feb.csv", log.tail(20))):
        rows.select(CGID="user", SUBJECT="patient", CHARTED="time").write_csv(folder / name)
    (folder / "audit-events.ndjson").write_text(json.dumps(audit_event()))
    (folder / "syslog-captures").mkdir()
    (folder / "syslog-captures/monday.xml").write_text(audit_message())


def write_bulk_export(folder):
    visit = {"status": "finished", "subject": {"reference": "Patient/9"}, "period": {"start": "2024-03-05"}}
    (folder / "bulk-export").mkdir()
    for kind, elements in {"Practitioner": {}, "Patient": {}, "Encounter": visit}.items():
        (folder / f"bulk-export/{kind}.ndjson").write_text(json.dumps({"resourceType": kind, "id": "9"} | elements))
    shutil.make_archive(folder / "bulk-export", "zip", folder / "bulk-export")


def write_labels(folder):
    improper = pl.read_csv(folder / "truth.csv").unique("user", keep="first", maintain_order=True).head(6)
    proper = pl.read_csv(folder / "accesses.csv").join(improper, on="user", how="anti").sample(20, seed=0)
    judged = {"improper": improper, "proper": proper}
    verdicts = (looks.select("time", "user", "patient", verdict=pl.lit(word)) for word, looks in judged.items())
    pl.concat(verdicts, how="vertical_relaxed").write_csv(folder / "verdicts.csv")
    frame, y = ward_table(300)
    frame.with_columns(label=y, department="ward", clinic="ward", same_surname="flag").write_csv(
        folder / "labelled.csv"
    )
    frame.select(ACTION=y, RESOURCE="patient", MGR_ID="user", ROLE_DEPTNAME="ward", ROLE_TITLE="role").write_csv(
        folder / "train.csv"
    )


def write_certificates(folder):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "senders-ca.pem")
    issued = authority.issue_cert("localhost")
    for chain, key in (("chain.pem", "key.pem"), ("server.pem", "server.key")):
        issued.cert_chain_pems[0].write_to_path(folder / chain)
        issued.private_key_pem.write_to_path(folder / key)


@pytest.fixture(scope="module")
def hospital(tmp_path_factory):
    """A folder with the files that the examples name, and an analysed workspace with some verdicts."""
    folder = tmp_path_factory.mktemp("examples")
    simulate(folder, 20_000, 1)
    for write in (write_logs, write_bulk_export, write_labels, write_certificates):
        write(folder)
    (folder / ".venv").symlink_to(sys.prefix)
    run(folder, "bash", "-ec", SET_UP)
    return folder


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page, "sh") or examples(page, "python")], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, hospital, tmp_path):
    folder = shutil.copytree(hospital, tmp_path / "reader", symlinks=True)
    if page.name == "README.md":  # whose reader has no workspace yet
        shutil.rmtree(folder / "pryless-workspace")
    shell = examples(page, "sh").replace("/var/lib/pryless", "service")
    assert not re.search(r"[ =]/\w|://(?!127\.0\.0\.1:)|^make ", shell, re.MULTILINE), "It would leave its folder"
    run(folder, "bash", "-c", PRELUDE + shell)
    run(folder, sys.executable, "-c", examples(page, "python"))


def test_the_public_names_docstring_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner()
    for name in set(pryless.__all__) - {"__version__"}:
        for test in doctest.DocTestFinder().find(getattr(pryless, name)):
            runner.run(test)
    assert runner.tries and not runner.failures
