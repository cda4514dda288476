"""Slips of reports, exports and people, none of which may become a record."""

import polars as pl
import pytest

from pryless.errors import Refusal
from pryless.output import csv_bytes
from pryless.readers import Reading, Source, Tally, read_records


def read(data, kind="accesses"):
    return pl.concat(read_records(Source.of_bytes("file.csv", data), Reading(kind), Tally()))


@pytest.mark.parametrize(
    ("kind", "header"), [("logins", "login,user"), ("staff", "user,name"), ("patients", "patient,name")]
)
@pytest.mark.parametrize(
    "footer", ["Total,2", "TOTAL: 2,", "Total staff,2", "Page 1 of 1,", "(2 rows affected)", "---,---", "{header}"]
)
def test_a_footer_is_nobody(kind, header, footer):
    text = f"{header}\ntotal,E1\nsum,2\n{footer.format(header=header)}\n"
    assert read(text.encode(), kind)[header.split(",")[0]].to_list() == ["total", "sum"]


def test_an_export_reads_back_as_it_was():
    texts = ["=1+1", "-5", "@home", "+44", "O'Hara", "'t Hart"]
    exported = pl.DataFrame({"user": texts, "patient": texts, "routine": texts}).with_columns(time=pl.lit("2024-03-01"))
    assert read(csv_bytes(exported)).select("user", "patient", "routine").equals(exported.drop("time"))


@pytest.mark.parametrize("blank", ["NULL", "N/A", "None", "-", "\\N"])
def test_a_word_for_no_value_is_nothing_that_people_could_share(blank):
    headers = {
        "staff": "user,name,surname,role,department,address,postcode,login,patient",
        "patients": "patient,name,surname,address,postcode,aliases",
    }
    for kind, header in headers.items():
        person = read(f"{header}\n1{f',{blank}' * header.count(',')}\n".encode(), kind).drop("_row")
        assert set(person.row(0)) == {"1", None}
    visit = read(f"patient,start,ward,kind,clinician\n1,2024-03-01{f',{blank}' * 3}\n".encode(), "encounters")
    assert visit.select("department", "kind", "clinician").rows() == [(None, None, None)]


def test_a_person_may_be_called_na_or_null():
    people = read(b"patient,surname,address\n1,NA,NA\n2,Null,\n", "patients")
    assert people.select("surname", "address").rows() == [("NA", None), ("Null", None)]


@pytest.mark.parametrize(
    "none",
    [
        *("1900-01-01 00:00:00.000", "01/01/1900", "1899-12-30", "1753-01-01", "0001-01-01T00:00:00", "1970-01-01"),
        *("31-DEC-4712", "9999-12-31", "9999-12-31 23:59:59.997", "9999-12-31T23:59:59Z"),
    ],
)
def test_a_databases_stand_in_for_no_date_is_none(none):
    assert read(f"user,left\n1,{none}\n2,1970-01-03\n".encode(), "staff")["left_day"].to_list() == [None, 2]
    visits = read(f"patient,start,end\n1,2024-03-01,{none}\n".encode(), "encounters")
    assert visits.select("end_wall_ms", "end_offset_s").rows() == [(None, None)]


def test_padding_and_separate_accents_make_no_second_id():
    rows = "".join(f"2024-03-01,{user},p\n" for user in ("zo\u00eb", "zoe\u0308", "zo\u00eb\0\0"))
    assert read(f"time,user,patient\n{rows}".encode())["user"].to_list() == ["zo\u00eb"] * 3


def test_columns_that_go_unused_are_named(caplog):
    caplog.set_level("INFO")
    read(b"MRN,Admit Date,Admit Time,Ward,Type,Attending\n1,2024-03-01,08:00,a,b,c\n", "encounters")
    assert not caplog.messages
    read(b"MRN,Admit Date,Went Home,Ward,Type\n1,2024-03-01,2024-03-02,a,b\n", "encounters")
    assert "columns not used: Went Home. If one holds end or clinician," in caplog.text


def test_an_emergency_mark_in_words():
    rows = "".join(f"2024-03-01,u,p,{mark}\n" for mark in ("BTG", "Break the glass", "Emergency", "No", ""))
    assert read(f"time,user,patient,emergency\n{rows}".encode())["emergency"].to_list() == [True] * 3 + [False] * 2


@pytest.mark.parametrize(
    ("kind", "column", "meant"),
    [("accesses", "verdict", "verdicts"), ("staff", "device", "accesses"), ("patients", "device", "accesses")],
)
def test_a_file_of_another_kind_is_refused(kind, column, meant):
    with pytest.raises(Refusal, match=f"--as {meant}"):
        read(f"time,user,patient,{column}\n2024-03-01,u,p,proper\n".encode(), kind)
