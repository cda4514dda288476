import gzip
import json
import random
import re
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from reading import audit_event, audit_message, read, zipped

from pryless.errors import Refusal
from pryless.readers.columns import FIELDS

LOG = 'time,user,patient,routine,duration\n2024-03-05 08:00:00,a,1,"Notes, all",5\n13/03/2024 09:00,b,2,Orders,\n'
SAMPLES = {
    "CSV": LOG.encode(),
    "UTF-16": LOG.encode("utf-16"),
    "gzip": gzip.compress(LOG.encode(), mtime=0),
    "zip": zipped({"a.csv": LOG}),
    "JSON": json.dumps([{"time": 1709625600, "user": "a", "patient": {"id": 1}}] * 2).encode(),
    "FHIR": json.dumps({"resourceType": "Bundle", "entry": [{"resource": audit_event()}] * 2}).encode(),
    "NDJSON": f"{json.dumps(audit_event())}\n".encode() * 2,
    "ATNA": audit_message().encode() * 2,
    "syslog": f"<85>1 - - - - - - {audit_message()}\n".encode() * 2,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_is_refused_or_has_every_row_accounted_for(name):
    rng = random.Random(name)
    assert len(read(SAMPLES[name])[0]) == 2
    for _ in range(25):
        content = bytearray(SAMPLES[name])
        place = rng.randrange(len(content))
        content[place : place + rng.choice([0, 1, 20])] = rng.choice([b"", b'"', b"\n", b"\0", b"<", b"]", b"\xff"])
        with suppress(Refusal):
            records, tally = read(bytes(content))
            assert len(records) + tally.set_aside + tally.no_patient + tally.no_user == tally.rows


def test_the_manual_lists_every_column_name():
    words = set(re.findall(r"\w+", (Path(__file__).parents[2] / "docs/formats.md").read_text(encoding="utf-8")))
    fields = [(name, field) for kind in FIELDS.values() for name, field in kind.items()]
    assert {word for name, field in fields for word in (name, *field.aliases.split())} - words == set()


@pytest.mark.parametrize(
    ("name", "unneeded"), [("CSV", {"pyarrow.parquet", "msgspec", "pyexpat"}), ("NDJSON", {"pyarrow", "numpy"})]
)
def test_a_format_loads_no_other_formats_library(tmp_path, name, unneeded):
    (tmp_path / "log").write_bytes(SAMPLES[name])
    script = (
        "import sys; from pryless.readers import *; "
        "list(read_records(Source.of_path('log'), Reading(), Tally())); "
        f"print(*{unneeded | {'python_calamine', 'pandas'}} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert done.stdout.split() == []
