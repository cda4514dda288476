import json
import logging
from xml.sax.saxutils import quoteattr

import polars as pl
import pytest
from reading import audit_event, read, set_aside, values

from pryless.errors import Refusal
from pryless.readers import Reading, Source, json_document, limits, xml_stream
from pryless.readers.registry import read_text


def bundle(*resources, **elements):
    return {"resourceType": "Bundle", **elements, "entry": [{"resource": resource} for resource in resources]}


def ndjson(*resources):
    return "".join(json.dumps(resource) + "\n" for resource in resources)


def xml(value, tag=None):
    if isinstance(value, list):
        return "".join(xml(each, tag) for each in value)
    if not isinstance(value, dict):
        return f"<{tag} value={quoteattr(str(value).lower() if isinstance(value, bool) else value)}/>"
    inner = "\n".join(xml(each, name) for name, each in value.items() if name != "resourceType")
    if kind := value.get("resourceType"):
        inner = f'<{kind} xmlns="http://hl7.org/fhir">{inner}</{kind}>'
    return f"<{tag}>{inner}</{tag}>" if tag else inner


def coded(*codes):
    return {"coding": [{"code": code} for code in codes]}


def fields(event, names):
    """What JSON and XML both give, before rows that name nobody are left out."""
    found = [
        pl.concat(read_text(Source.of_bytes("event", text.encode()), Reading())).select(names.split()).rows()
        for text in (json.dumps(event), xml(event))
    ]
    assert found[0] == found[1]
    return found[0]


EVENTS = [audit_event(patient=f"Patient/{n}", id=f'e{n} \\"]}}', text={"status": "x" * 3000 * n}) for n in range(3)]
CONTAINERS = {
    "NDJSON": ndjson(*EVENTS),
    "NDJSON from Windows": ndjson(*EVENTS).replace("\n", "\r\n\r\n").encode("utf-16"),
    "a miswritten type": ndjson(*EVENTS).replace("AuditEvent", "auditevent ", 1),
    "list": json.dumps(EVENTS),
    "one after another": "".join(json.dumps(event, indent=1) for event in EVENTS),
    "Bundle": json.dumps(bundle(*EVENTS, {"resourceType": "Observation", "category": [], "outcome": [1]}), indent=2),
    "Bundle with its type last": json.dumps(bundle(*EVENTS, link=[{"url": "x"}]), sort_keys=True),
    "a Bundle on each line": ndjson(bundle(*EVENTS[:2]), bundle(), bundle(EVENTS[2])),
    "Bundle of Bundles": json.dumps(bundle(bundle(*EVENTS))),
    "XML": '<?xml version="1.0"?><!-- <AuditEvent> -->' + xml(bundle(*EVENTS, {"resourceType": "Device"})),
    "XML with a prefix": xml(bundle(*EVENTS)).replace("<", "<f:").replace("<f:/", "</f:").replace("xmlns", "xmlns:f"),
    "XML in a wrapper": f"<AuditEvents>{xml(EVENTS)}</AuditEvents>",
}


@pytest.mark.parametrize("chunk", [7, 1 << 20])
@pytest.mark.parametrize("content", CONTAINERS.values(), ids=CONTAINERS)
def test_every_container_gives_the_same_accesses(monkeypatch, content, chunk):
    monkeypatch.setattr(json_document, "CHUNK_BYTES", chunk)
    monkeypatch.setattr(xml_stream, "CHUNK_BYTES", chunk)
    assert values(content, columns="time_wall_ms time_offset_s user patient device routine action event refused") == [
        (1_709_625_600_250, 3600, "Practitioner/7", f"Patient/{n}", "ws-1", "read", "R", event["id"], False)
        for n, event in enumerate(EVENTS)
    ]


def test_r5():
    event = {
        "resourceType": "AuditEvent",
        "category": [coded("rest")],
        "code": coded("update"),
        "occurredPeriod": {"start": "2024-03-05T08:00:00Z", "end": "2024-03-05T08:01:17Z"},
        "recorded": "2024-03-05T09:00:00Z",
        "outcome": {"code": {"code": "error"}},
        "authorization": [coded("BTG")],
        "patient": {"reference": "Patient/1"},
        "agent": [{"who": {"reference": "Device/2"}}, {"who": {"reference": "Practitioner/3"}, "networkString": "ws"}],
        "entity": [{"what": {"reference": "Condition/4"}}, {"what": {"reference": "Patient/1"}, "role": coded("1")}],
    }
    for text in (json.dumps(event), xml(event)):
        assert values(text, columns="time_wall_ms user patient device routine duration emergency refused") == [
            (1_709_625_600_000, "Practitioner/3", "Patient/1", "ws", "update Condition", 77, True, True)
        ]


@pytest.mark.parametrize(
    ("entities", "patients"),
    [
        ([{"what": {"reference": "https://h.example/r4/Patient/1/_history/2"}}] * 2, ["Patient/1"]),
        ([{"what": {"reference": "Patient/1"}}, {"what": {"reference": "Patient/2"}}], ["Patient/1", "Patient/2"]),
        ([{"what": {"identifier": {"system": "mrn", "value": "007"}}, "role": {"code": "1"}}], ["mrn|007"]),
        ([{"what": {"identifier": {"value": "007"}, "type": "Patient"}}], ["007"]),
        ([{"what": {"reference": "Patient?identifier=mrn%7C007"}}], ["mrn|007"]),
        ([{"what": {"reference": "#p"}}], ["mrn|5"]),
        ([{"what": {"reference": "#gone"}, "role": {"code": "1"}}], [None]),
        ([{"what": {"reference": "Observation/1"}}, {"what": {"identifier": {"value": "request"}}}], [None]),
        ([{"reference": {"reference": "Patient/3"}}], ["Patient/3"]),
    ],
)
def test_patients(entities, patients):
    contained = [{"resourceType": "Patient", "id": "p", "identifier": [{"system": "mrn", "value": "5"}]}]
    assert fields(audit_event(entity=entities, contained=contained), "patient") == [(each,) for each in patients]


def agent(role=None, requestor=False, address=None, **who):
    found = {"type": role and coded(role), "who": who, "network": address and {"address": address}}
    return {name: value for name, value in found.items() if value} | {"requestor": requestor}


CLIENT_AND_SERVER = [agent("110152", address="destination"), agent("110153", address="source")]


@pytest.mark.parametrize(
    ("interaction", "agents", "expected"),
    [
        ("read", [*CLIENT_AND_SERVER, agent("IRCP", True, display="Ann")], ("Ann", "destination", "staff")),
        ("search", [*CLIENT_AND_SERVER, agent("IRCP", True, display="Ann")], ("Ann", "source", "staff")),
        ("read", CLIENT_AND_SERVER, (None, "destination", "staff")),
        ("read", [agent(None, True, reference="Device/1")], ("Device/1", None, "system")),
        ("read", [agent(None, True, reference="Patient/9")], ("Patient/9", None, "patient")),
        ("read", [agent("110150", True, "app", display="x"), agent("humanuser", display="Bo")], ("Bo", "app", "staff")),
        ("read", [agent(reference="Practitioner/1"), agent(None, True, display="Cy")], ("Cy", None, "staff")),
        ("read", [agent(None, True, identifier={"value": "idp|77"})], ("idp|77", None, "staff")),
        # Being named on an event is not having asked for it.
        (
            "read",
            [agent(None, True, reference="Device/1"), agent(reference="Practitioner/1")],
            ("Device/1", None, "system"),
        ),
    ],
)
def test_user_and_device(interaction, agents, expected):
    assert fields(audit_event(agent=agents, subtype=[{"code": interaction}]), "user device actor") == [expected]


@pytest.mark.parametrize(
    ("purposes", "mark"), [(["BTG", "TREAT"], "1"), (["ETREAT"], "1"), (["TREAT", "ETREAT"], None), (["TREAT"], None)]
)
def test_emergency(purposes, mark):
    purposes = [coded(purpose) for purpose in purposes]
    assert fields(audit_event(purposeOfEvent=purposes), "emergency") == [(mark,)]
    assert fields(audit_event(agent=[agent(display="A") | {"purposeOfUse": purposes}]), "emergency") == [(mark,)]


def test_a_bundles_temporary_names_are_resolved_in_either_order():
    entries = [
        {"fullUrl": "urn:uuid:1", "resource": audit_event(patient="urn:uuid:2")},
        {"fullUrl": "urn:uuid:2", "resource": {"resourceType": "Patient", "id": "p"}},
    ]
    whole = {"resourceType": "Bundle", "entry": entries}
    assert values(json.dumps(whole), columns="patient") == values(xml(whole), columns="patient") == [("Patient/p",)]


def test_comments_inside_a_resource_change_nothing():
    contained = [
        {"resourceType": "Practitioner", "id": "u", "name": [{"family": "Vale"}]},
        {"resourceType": "Device", "name": [{"value": "x"}]},
    ]
    text = xml(audit_event(user="#u", contained=contained)).replace("<contained>", "<contained><!-- </AuditEvent> -->")
    assert values(text, columns="user") == [("Vale",)]


def test_each_bad_line_is_set_aside_with_its_text(monkeypatch):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1 << 20)
    good = ndjson(audit_event()).encode()
    bad = {
        b'{"resourceType": "AuditEvent", "agent": [': "truncated",
        json.dumps(audit_event(agent="secret")).encode(): "Expected `array",
        json.dumps(audit_event(recorded="secret")).encode(): "isn't a time",
        b'{"user": 1}': "no resourceType",
        b"[1]": "Expected `object`",
        good.strip().replace(b"Patient/9", b"Patient/\xff"): "not UTF-8",
        b'{"resourceType": "AuditEvent", "x": ' + b"[" * 100_000: "nested too deeply",
        b"x" * (3 << 20): "limit of 1 MB",
    }
    records, tally = read(good + b"".join(line + b"\n" + good for line in bad))
    assert len(records) == len(bad) + 1
    for place, ((row, reason), expected) in enumerate(zip(set_aside(tally), bad.values(), strict=True), 1):
        assert (row, expected in reason, "secret" in reason) == (2 * place, True, False)
    assert tally.unreadable[0]["content"][0] == '{"resourceType": "AuditEvent", "agent": ['


@pytest.mark.parametrize("write", [json.dumps, xml])
def test_a_bundle_survives_a_huge_entry(monkeypatch, write):
    monkeypatch.setattr(limits, "MESSAGE_BYTES", 1 << 20)
    records, tally = read(write(bundle(EVENTS[0], audit_event(id="x" * (3 << 20)), *EVENTS)))
    assert records["patient"].to_list() == ["Patient/0", "Patient/0", "Patient/1", "Patient/2"]
    assert set_aside(tally) == [(2, "the message is longer than the limit of 1 MB")]


@pytest.mark.parametrize("write", [json.dumps, xml])
@pytest.mark.parametrize("missing", [2, 9, 70])
def test_a_bundle_that_is_cut_off_is_refused(write, missing):
    with pytest.raises(Refusal, match="cut off"):
        read(write(bundle(*EVENTS))[:-missing])


def test_a_file_of_other_resources_names_the_kind_to_import_it_as():
    with pytest.raises(Refusal, match=r"only FHIR Patient resources\. Import it with --as patients"):
        read(ndjson({"resourceType": "Patient", "id": "1"}))


def test_one_page_of_a_result_says_so_and_an_empty_one_is_no_error(caplog):
    with caplog.at_level(logging.INFO):
        assert values(json.dumps(bundle(link=[{"relation": "next"}]))) == []
    assert "one page" in caplog.text


NPI = {"system": "npi", "value": "55"}
PRACTITIONER = {
    "resourceType": "Practitioner",
    "id": "7",
    "identifier": [NPI],
    "name": [{"use": "maiden", "family": "Old"}, {"family": "Vale", "given": ["Ida"]}],
    "address": [{"line": ["1 Hospital Road"]}],
}
ROLES = [
    {"resourceType": "PractitionerRole", "id": "r0", "practitioner": {"identifier": NPI}}
    | {"code": [{"text": "Student"}], "period": {"end": "2020-01-01"}},
    {"resourceType": "PractitionerRole", "id": "r1", "practitioner": {"reference": "Practitioner/7"}}
    | {"code": [{"coding": [{"display": "Nurse"}]}], "location": [{"reference": "Location/w"}]},
    {"resourceType": "PractitionerRole", "id": "r2", "practitioner": {"reference": "Practitioner/8"}}
    | {"specialty": [{"text": "Porter"}], "organization": {"display": "Estates"}, "period": {"end": "1970-01-03"}},
]
WARD = {"resourceType": "Location", "id": "w", "name": "Ward 3"}
PATIENT = {
    "resourceType": "Patient",
    "id": "9",
    "meta": {"security": [{"code": "VIP"}]},
    "identifier": [{"system": "urn:oid:1.2", "value": "007"}, {"type": coded("SS"), "value": "999"}],
    "name": [{"family": "Reed", "given": ["Al"]}],
    "address": [{"use": "old", "line": ["Gone"]}, {"line": ["2 Elm Row", "Flat 1"], "postalCode": "01234"}],
    "deceasedDateTime": "1970-01-02T23:00:00-05:00",
}
ENCOUNTER = {
    "resourceType": "Encounter",
    "class": {"code": "IMP"},
    "subject": {"reference": "Patient?identifier=urn:oid:1.2|007"},
    "participant": [
        {"individual": {"reference": each}}
        for each in ("RelatedPerson/1", "Practitioner?identifier=npi|55", "PractitionerRole/r2")
    ],
    "period": {"start": "1970-01-01T00:00:01Z", "end": "1970-01-01T00:00:09Z"},
    "location": [
        {"location": {"reference": "Location/w"}, "period": {"end": "1970-01-01T00:00:05Z"}},
        {"location": {"display": "ICU"}, "period": {"start": "1970-01-01T00:00:05Z"}},
    ],
}


@pytest.fixture(params=[lambda each: ndjson(*each), lambda each: xml(bundle(*each))], ids=["NDJSON", "XML"])
def export(request):
    encounters = [ENCOUNTER, ENCOUNTER | {"status": "cancelled"}]
    return [request.param(each) for each in (encounters, [WARD], ROLES, [PRACTITIONER], [PATIENT])]


def test_staff_take_their_current_role_from_another_file(export):
    assert values(*export, kind="staff", columns="user name surname role department address left_day aliases") == [
        ("Practitioner/8", None, None, "Porter", "Estates", None, 2, "PractitionerRole/r2"),
        (
            *("Practitioner/7", "Ida Vale", "Vale", "Nurse", "Ward 3", None, None),
            "npi|55\nPractitionerRole/r0\nPractitionerRole/r1",
        ),
    ]


def test_patients_keep_their_home_and_other_ids_but_no_private_numbers(export):
    assert values(*export, kind="patients", columns="patient name address postcode vip died_day aliases") == [
        ("Patient/9", "Al Reed", "2 Elm Row, Flat 1", "01234", True, 1, "urn:oid:1.2|007\n007^^^&1.2&ISO")
    ]


def test_encounters_give_each_stay_and_clinician_but_no_cancelled_visit(export):
    assert values(
        *export, kind="encounters", columns="patient start_wall_ms end_wall_ms department kind clinician"
    ) == [
        ("Patient/9", 1000, 5000, "Ward 3", "inpatient", "Practitioner/7"),
        ("Patient/9", 5000, 9000, "ICU", "inpatient", "Practitioner/7"),
        ("Patient/9", 1000, 9000, "Ward 3", "inpatient", "Practitioner/8"),
    ]


def test_an_r5_encounter():
    encounter = {
        "resourceType": "Encounter",
        "class": [coded("EMER")],
        "subject": {"reference": "Patient/1"},
        "participant": [{"actor": {"reference": "Patient/1"}}, {"actor": {"reference": "Practitioner/2"}}],
        "actualPeriod": {"start": "1970-01-01T00:00:01Z"},
    }
    assert values(xml(encounter), kind="encounters", columns="start_wall_ms end_wall_ms kind clinician") == [
        (1000, None, "emergency", "Practitioner/2")
    ]
