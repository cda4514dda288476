import json
import random

import pytest
from reading import read, set_aside, values

from pryless.errors import Refusal
from pryless.readers import json_document, jsonl

ACCESS = {"time": "2024-03-05T08:00:00Z", "user": "a", "patient": "p"}


def lines(*records):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in records)


def test_numbers_booleans_and_nested_keys_become_columns():
    record = {"ts": 1709625600, "user": {"id": 7}, "patient": 761337610469261945123, "emergency": True}
    record |= {"routine": ["Notes", "Orders"], "resourceType": "Observation"}
    assert values(lines(record), columns="time_wall_ms user patient emergency routine") == [
        (1_709_625_600_000, "7", "761337610469261945123", True, "Notes | Orders")
    ]


def test_a_key_that_first_appears_in_a_late_batch_is_read(monkeypatch):
    monkeypatch.setattr(jsonl, "BATCH_ROWS", 2)
    assert values(lines(*[ACCESS] * 4, ACCESS | {"device": "ws"}), columns="device") == [(None,)] * 4 + [("ws",)]


def test_records_may_spell_their_keys_differently():
    assert values(lines(ACCESS, {"Time": ACCESS["time"], "USER": "b", "Patient": "q"}), columns="user patient") == [
        ("a", "p"),
        ("b", "q"),
    ]


@pytest.mark.parametrize("seed", range(8))
def test_a_list_is_cut_where_a_json_parser_would_cut_it(monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(json_document, "CHUNK_BYTES", rng.choice([1, 2, 3, 50]))
    routines = ["a" + "".join(rng.choices('\\\\""[]{},:é\n', k=rng.randrange(8))) + "z" for _ in range(8)]
    records = [ACCESS | {"routine": routine, "more": {"items": [{"a": []}]}} for routine in routines]
    text = json.dumps(
        rng.choice([records, {"count": [8], "items": records, "links": [{}]}]), indent=rng.choice([None, 1])
    )
    assert values(text, columns="routine") == [(routine,) for routine in routines]


def test_bad_lines_are_set_aside_even_first_or_last():
    records, tally = read(lines('ient": "p"}', ACCESS, "", "[]", ACCESS, "not JSON"))
    assert (len(records), [row for row, _ in set_aside(tally)]) == (2, [1, 4, 6])


def test_items_of_a_list_that_are_no_records_are_set_aside():
    records, tally = read(json.dumps([7, ACCESS, "text", [ACCESS], ACCESS, None]))
    assert (len(records), tally.set_aside) == (2, 4)


def test_pythons_nan_is_a_gap_and_a_leading_comment_spoils_nothing():
    records, tally = read("// exported on Monday\n" + json.dumps([ACCESS | {"duration": float("nan")}], indent=1))
    assert (records.select("user", "duration").rows(), tally.set_aside) == ([("a", None)], 1)


def test_an_empty_list_is_no_error():
    assert values("[]") == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(ACCESS)[:-3], "stops short"),
        ('{"a":' * 200 + "1" + "}" * 200, "nested too deeply"),
        ("[" * 100_000, "cut off"),
        (json.dumps(dict.fromkeys(range(3000))), "different keys"),
        (lines({"time": 1, "user": 2, "who": 3}), "no column for patient"),
    ],
    ids=range(5),
)
def test_bad_input_is_refused_with_its_cause(text, message):
    with pytest.raises(Refusal, match=message):
        read(text)
