"""Staff, patients and encounters from FHIR, with references followed across the files of one import."""

from collections import Counter
from collections.abc import Callable, Iterator

import polars as pl

from pryless.readers import fhir_resources, json_stream
from pryless.readers.fhir_directory import (
    Address,
    Directory,
    Encounter,
    Person,
    Role,
    decode_encounter,
    decode_person,
    decode_role,
    directory_of,
    other_ids,
)
from pryless.readers.fhir_resources import Resource
from pryless.readers.fhir_types import DATE_LENGTH, Concept, Name, Period, Reference, codes
from pryless.readers.messages import Row, batches, problem_row
from pryless.readers.source import OtherKind, Reading, Source

_PERSON = ("name", "surname", "address", "postcode", "aliases")
_FIELDS = {
    "staff": ("user", *_PERSON, "role", "department", "left"),
    "patients": ("patient", *_PERSON, "vip", "died"),
    "encounters": ("patient", "start", "end", "department", "kind", "clinician"),
}
_CLASSES = {
    **dict.fromkeys(("IMP", "ACUTE", "NONAC", "SS", "OBSENC"), "inpatient"),
    "AMB": "outpatient",
    "EMER": "emergency",
    "VR": "virtual",
    "HH": "home",
}
# A visit that never took place explains no access.
_NOT_HELD = frozenset({"cancelled", "entered-in-error"})
_VIP_LABELS = frozenset({"VIP", "CEL"})

_Values = tuple[str | None, ...]


def read(source: Source, reading: Reading, seen: Counter[str]) -> Iterator[pl.DataFrame]:
    if reading.kind not in _FIELDS:
        raise OtherKind(f"{source.name} is FHIR, which holds no {reading.kind}. Give them as a table.")
    return batches(_rows(source, reading, seen), _FIELDS[reading.kind])


def _rows(source: Source, reading: Reading, seen: Counter[str]) -> Iterator[Row]:
    fields = _FIELDS[reading.kind]
    directory = Directory() if reading.kind == "patients" else directory_of(source, reading)
    for number, message, problem in fhir_resources.messages(source, reading):
        try:
            resources = [] if problem else list(fhir_resources.unwrap(message))
        except json_stream.ERRORS as error:
            resources, problem = [], json_stream.reason(error)
        if problem:
            yield problem_row(number, problem, message, fields)
        for resource in resources:
            seen[resource.type] += 1
            if rule := _RULES.get((reading.kind, resource.type)):
                try:
                    yield from [(number, None, None, *values) for values in rule(resource, directory)]
                except json_stream.ERRORS as error:
                    yield problem_row(number, json_stream.reason(error), resource.json, fields)


def _patient(resource: Resource, directory: Directory) -> Iterator[_Values]:
    person = decode_person(resource.json)
    ids = other_ids(resource, person.identifier)
    vip = person.meta and not _VIP_LABELS.isdisjoint(codes(person.meta.security))
    homes = [address for address in person.address if address.use in (None, "home")]
    yield (
        next(iter(ids), None),
        *_described(person, homes, ids),
        "1" if vip else "0",
        _date(person.deceased_date_time),
    )


def _practitioner(resource: Resource, directory: Directory) -> Iterator[_Values]:
    person = decode_person(resource.json)
    ids = other_ids(resource, person.identifier)
    user = next(iter(ids), None)
    roles = directory.roles_of(user)
    # A practitioner's address is the workplace unless it says otherwise, and colleagues are no household.
    homes = [address for address in person.address if address.use == "home"]
    ids += [role_id for role in roles for role_id in role.ids]
    yield (user, *_described(person, homes, ids), *_post(roles, directory, bool(person.active)))


def _role(resource: Resource, directory: Directory) -> Iterator[_Values]:
    """A row only for someone whose Practitioner resource is not among the files."""
    role = decode_role(resource.json)
    user = directory.id_of(role.practitioner) if role.practitioner else resource.name()
    roles = directory.roles_of(user) or [role]
    if user not in directory.practitioners and roles[0].id == role.id:
        name = role.practitioner.display if role.practitioner else None
        aliases = "\n".join(role_id for each in roles for role_id in each.ids if role_id != user)
        yield (user, name, None, None, None, aliases, *_post(roles, directory, active=False))


def _described(person: Person, homes: list[Address], ids: list[str]) -> _Values:
    name = min(person.name, key=_staleness, default=Name())
    home = next((address for address in homes if not (address.period and address.period.end)), Address())
    street = ", ".join(filter(None, home.line)) or home.text
    return name.full(), name.family, street, home.postal_code, "\n".join(ids[1:])


def _staleness(name: Name) -> tuple[bool, int]:
    ranks = {"official": 0, "usual": 1, None: 1}
    return bool(name.period and name.period.end), ranks.get(name.use, 2)


def _post(roles: list[Role], directory: Directory, active: bool) -> _Values:
    """The job title and department of the current role, and the day on which the last role ended."""
    if not roles:
        return None, None, None
    ends = [_date(role.period.end) if role.period else None for role in roles]
    role, end = max(zip(roles, ends, strict=True), key=lambda pair: (pair[1] or "9", pair[0].active is not False))
    department = _place([*role.location, role.organization], directory) or _label(role.specialty)
    return _label(role.code) or _label(role.specialty), department, None if active else end


def _encounter(resource: Resource, directory: Directory) -> Iterator[_Values]:
    """A row for each place where the patient stayed, and one for each further clinician."""
    encounter = decode_encounter(resource.json)
    if encounter.status in _NOT_HELD:
        return
    patient = directory.id_of(encounter.subject) if encounter.subject else None
    whole = encounter.period or encounter.actual_period
    whole = whole or Period(encounter.planned_start_date, encounter.planned_end_date)
    classes = encounter.class_ if isinstance(encounter.class_, tuple) else (encounter.class_,)
    kind = next((_CLASSES[code] for code in codes(classes) if code in _CLASSES), None) or _label(classes)
    first, *others = _clinicians(encounter, directory) or [None]
    provider = _place([encounter.service_provider], directory)
    stays = [(_place([stay.location], directory) or provider, stay.period or whole) for stay in encounter.location]
    stays = stays or [(provider, whole)]
    for place, period in stays:
        yield patient, period.start or whole.start, period.end or whole.end, place, kind, first
    for clinician in others:
        yield patient, whole.start or stays[0][1].start, whole.end, stays[0][0], kind, clinician


def _clinicians(encounter: Encounter, directory: Directory) -> list[str | None]:
    people = filter(None, (each.individual or each.actor for each in encounter.participant))
    staff = [who for who in people if who.target()[0] in (None, "Practitioner", "PractitionerRole")]
    ids = (directory.id_of(who) for who in staff)
    return list(dict.fromkeys(each for each in ids if each and not each.startswith("Patient/")))


def _place(references: list[Reference | None], directory: Directory) -> str | None:
    return next(filter(None, (directory.place_of(reference) for reference in references if reference)), None)


def _label(concepts: tuple[Concept, ...]) -> str | None:
    return next(filter(None, (concept.label() for concept in concepts)), None)


def _date(text: str | None) -> str | None:
    """FHIR allows a bare year or month, which is no day."""
    return text[:DATE_LENGTH] if text and len(text) >= DATE_LENGTH else None


_RULES: dict[tuple[str, str], Callable[[Resource, Directory], Iterator[_Values]]] = {
    ("patients", "Patient"): _patient,
    ("staff", "Practitioner"): _practitioner,
    ("staff", "PractitionerRole"): _role,
    ("encounters", "Encounter"): _encounter,
}
