import gzip
import json
import logging

import pytest
from reading import audit_event, audit_message, read, set_aside, values, zipped

from pryless.errors import Refusal
from pryless.readers import limits

LOG = "time,user,patient\n2024-03-05T08:00:00Z,csv,1\n"
FILES = {
    "a/log.csv.gz": gzip.compress(LOG.encode()),
    "b.json": json.dumps(audit_event("Practitioner/fhir")).encode(),
    "c.zip": zipped({"event.xml": audit_message("atna")}),
    "README.txt": 'Exported "by" José,\n"on Monday'.encode("cp1252"),
    "logo.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR",
    "staff.csv": b"user,role,department,patient\nnurse,Nurse,Ward 1,77\n",
    "verdicts.csv": b"time,user,patient,verdict\n2024-03-05,judged,1,proper\n",
    "__MACOSX/log.csv": LOG.encode(),
    ".hidden.csv": LOG.encode(),
}


@pytest.fixture(params=["folder", "zip"])
def packed(request, tmp_path):
    def pack(files):
        if request.param == "zip":
            return zipped(files)
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return pack


def test_each_kind_takes_its_own_files_and_names_the_others(packed, caplog):
    with caplog.at_level(logging.INFO):
        assert values(packed(FILES), columns="user") == [("csv",), ("Practitioner/fhir",), ("atna",)]
    assert all(name in caplog.text for name in ("README.txt", "logo.png", "staff.csv", "verdicts.csv"))
    assert values(packed(FILES), columns="user", kind="staff") == [("nurse",)]
    with pytest.raises(Refusal, match="no patients were found"):
        read(packed(FILES), kind="patients")


def test_a_log_with_an_odd_column_or_a_missing_end_is_not_passed_over(packed):
    with pytest.raises(Refusal, match=r"b\.csv has no column for patient"):
        read(packed({"a.csv": LOG, "b.csv": LOG.replace("patient", "who")}))
    with pytest.raises(Refusal, match=r"b\.csv is cut off"):
        read(packed({"a.csv": LOG, "b.csv": LOG[:-5]}))


def test_one_broken_message_file_among_others_is_set_aside(packed):
    records, tally = read(packed({"1.xml": audit_message()[:99], "2.xml": audit_message()}))
    assert (len(records), len(set_aside(tally))) == (1, 1)
    assert tally.unreadable[0]["file"][0].endswith("1.xml")


def test_a_file_of_another_kind_that_was_named_by_itself_is_refused():
    with pytest.raises(Refusal, match="file1 has no column for time"):
        read(LOG, FILES["staff.csv"])


def test_a_synthea_folder_gives_each_kind_one_file(packed):
    files = {
        "patients.csv": "Id,BIRTHDATE,DEATHDATE,FIRST,LAST,ADDRESS,ZIP\n"
        "p,1950-01-01,1970-01-02,Al,Reed,2 Elm Row,01234\n",
        "providers.csv": "Id,ORGANIZATION,NAME,SPECIALITY,ADDRESS,ZIP\nd,o,Ida Vale,GENERAL PRACTICE,1 Main St,5\n",
        "encounters.csv": "Id,START,STOP,PATIENT,ORGANIZATION,PROVIDER,ENCOUNTERCLASS\ne,2020-01-01,,p,o,d,wellness\n",
        "conditions.csv": "START,STOP,PATIENT,ENCOUNTER\n2001-01-01,,p,e\n",
    }
    assert values(packed(files), kind="patients", columns="patient name surname address postcode died_day") == [
        ("p", "Al Reed", "Reed", "2 Elm Row", "01234", 1)
    ]
    assert values(packed(files), kind="staff", columns="user surname role department address postcode") == [
        ("d", "Vale", "GENERAL PRACTICE", "o", None, None)
    ]
    assert values(packed(files), kind="encounters", columns="patient department clinician kind") == [
        ("p", "o", "d", "wellness")
    ]


def locked(archive):
    flags = archive.index(b"PK\x01\x02") + 8
    return archive[:flags] + b"\x01" + archive[flags + 1 :]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({}), "holds no files"),
        (zipped({"a.csv": LOG})[:-30], "cut off or damaged"),
        (zipped({"a.csv": LOG}).replace(b"PK\x03\x04", b"PK\x03\x04\0"), "cut off or damaged"),
        (zipped({"a.csv": LOG}).replace(b"a.csv", b"", 1), "cut off or damaged"),
        (locked(zipped({"a.csv": LOG})), "protected by a password"),
        (zipped({"1.zip": zipped({"2.zip": zipped({"3.zip": zipped({"a.csv": LOG})})})}), "3 zip files deep"),
        (zipped({"a.csv": LOG + "\n" * (4 << 20)}), "limit of 500 times"),
        (gzip.compress(LOG.encode() + b"\n" * (4 << 20)), "limit of 500 times"),
    ],
    ids=["empty", "cut", "damaged", "bytes lost", "locked", "nested", "zip bomb", "gzip bomb"],
)
def test_bad_archives_are_refused_with_their_cause(monkeypatch, content, message):
    monkeypatch.setattr(limits, "UNPACKED_FREELY_BYTES", 1 << 20)
    with pytest.raises(Refusal, match=message):
        read(content)
