"""The fields of each kind of record, and the names that exports give them."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pryless.errors import Refusal
from pryless.readers import limits
from pryless.readers.dialects import Dialect, dialect_of
from pryless.readers.source import OWN_COLUMNS, OtherKind, Reading, Source


@dataclass(frozen=True)
class Field:
    type: Literal["text", "detail", "name", "time", "date", "seconds", "flag", "verdict"]
    """`text` is taken as written. A `detail`, or a person's `name`, has no value where an export says `NULL`."""
    aliases: str = ""
    """Other names, likeliest first, in lower case with only their letters and digits."""
    required: bool = False


FIRST_NAMES = ("firstname", "givenname", "forename", "first")
SECONDS_IN = {
    **dict.fromkeys(("durationms", "durationmillis", "durationmilliseconds"), 0.001),
    **dict.fromkeys(("durationmin", "durationmins", "durationminutes"), 60.0),
}
"""Columns of durations whose names give another unit."""

_TIME = Field(
    "time",
    "datetime timestamp accesstime accessdatetime eventtime eventdatetime dateandtime accessedat accessed "
    "recorded logtime accessdate eventdate date ts when",
    required=True,
)
_USER = Field(
    "text",
    "userid username staffid employeeid userlogin login accessedby staff employee userno "
    "employeenumber employeeno staffnumber staffno empid badgenumber badgeno",
    required=True,
)
_PATIENT_NAMES = (
    "patientid patid mrn patientmrn patientnumber patientno medicalrecordnumber hospitalnumber nhsnumber "
    "hospitalno nhsno"
)
_PATIENT = Field("text", _PATIENT_NAMES, required=True)
_DEPARTMENT = Field("detail", "dept departmentname departmentid ward unit clinic service location")
_PERSON = {
    "name": Field("name", f"fullname displayname patientname staffname employeename {' '.join(FIRST_NAMES)}"),
    "surname": Field("name", "lastname familyname last"),
    "address": Field("detail", "streetaddress homeaddress address1 addressline1 street"),
    "postcode": Field("detail", "postalcode zip zipcode"),
    "aliases": Field("name"),
}

FIELDS: dict[str, dict[str, Field]] = {
    "accesses": {
        "time": _TIME,
        "user": _USER,
        "patient": _PATIENT,
        "device": Field("text", "deviceid devicename workstation workstationid terminal computer hostname ipaddress"),
        "routine": Field("text", "routinedescription routinename routineid activity function screen"),
        "duration": Field(
            "seconds", f"durationsec durationsecs durationseconds durations seconds {' '.join(SECONDS_IN)}"
        ),
        "admitted": Field("date", "admdate latestadmdate admissiondate admitdate"),
        "discharged": Field("date", "disdate latestdisdate dischargedate"),
        "action": Field("text", "accessaction actiontype"),
        "outcome": Field("text", "result success successful succeeded allowed granted"),
        "emergency": Field("flag", "breaktheglass breakglass btg emergencyaccess"),
        "event": Field("text", "eventid auditid logid accessid"),
        "actor": Field("text"),
    },
    "staff": {
        "user": Field("text", f"userid staffid employeeid {_USER.aliases}", required=True),
        "role": Field("detail", "jobtitle jobrole position job title"),
        "department": _DEPARTMENT,
        **_PERSON,
        "aliases": Field("name", "login loginname userlogin systemlogin username"),
        "started": Field("date", "startdate hiredate start"),
        "left": Field("date", "leavingdate leavedate terminationdate enddate end termdate"),
        "patient": Field("name", f"{_PATIENT_NAMES} ownrecord"),
    },
    "patients": {
        "patient": _PATIENT,
        **_PERSON,
        "vip": Field("flag", "isvip vipflag"),
        "died": Field("date", "deathdate dateofdeath dod"),
    },
    "encounters": {
        "patient": _PATIENT,
        "start": Field(
            "time",
            "starttime startdate admitted admittime admissiondate arrival intime "
            "admitdate admdate admissiontime admitdatetime admissiondatetime startdatetime",
            required=True,
        ),
        "end": Field(
            "time",
            "endtime enddate stop discharged dischtime dischargedate departure outtime "
            "disdate dischargetime dischargedatetime enddatetime",
        ),
        "department": _DEPARTMENT,
        "kind": Field("detail", "type encountertype encounterclass class"),
        "clinician": Field("name", "clinicianid provider providerid attending consultant"),
    },
    "verdicts": {"time": _TIME, "user": _USER, "patient": _PATIENT, "verdict": Field("verdict", required=True)},
    "logins": {
        "login": Field("text", "loginname username systemlogin", required=True),
        "user": Field("text", "userid staffid employeeid", required=True),
    },
}


_HARMFUL_MISTAKES = {("accesses", "verdicts"), ("staff", "accesses"), ("staff", "verdicts"), ("patients", "accesses")}
"""Read as the first kind, a file of the second would invent accesses, or give each user a stranger's record."""


def fields_of(kind: str) -> dict[str, Field]:
    if kind not in FIELDS:
        raise Refusal(f"Unknown kind of file {kind!r}. Choose from {', '.join(FIELDS)}.")
    return FIELDS[kind]


def fold(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def distinct(names: Sequence[str]) -> list[str]:
    """A header's names, with the blank and the repeated ones told apart by their place."""
    taken, result = set(OWN_COLUMNS), []
    for place, name in enumerate(names, 1):
        result.append(name if name and name not in taken else f"{name} (column {place})".strip())
        taken.add(name)
    return result


def dialect(names: Sequence[str], kind: str) -> Dialect | None:
    return dialect_of({fold(name) for name in names}, kind)


def guess_mapping(names: Sequence[str], reading: Reading) -> dict[str, str]:
    """Field to column: as the person mapped them, then by the vendor's names, the fields' own, and their aliases."""
    fields = fields_of(reading.kind)
    columns = {fold(name): name for name in reversed(names)}
    mapping = {
        field: column if column in names else columns[fold(column)]
        for field, column in reading.mapping.items()
        if column and fold(column) in columns
    }
    vendor = dialect_of(columns, reading.kind)
    vendors = vendor.columns if vendor else {}
    for field, choices in vendors.items():
        if field not in reading.mapping and (found := [name for name in choices.split() if name in columns]):
            mapping[field] = columns[found[0]]
    unmapped = [field for field in fields if field not in reading.mapping and vendors.get(field) != ""]
    aliases = [(field, field) for field in unmapped]
    aliases += [(field, alias) for field in unmapped for alias in fields[field].aliases.split()]
    for field, alias in aliases:
        if field not in mapping and alias in columns and columns[alias] not in mapping.values():
            mapping[field] = columns[alias]
    return mapping


def header_fit(names: Sequence[str], reading: Reading) -> tuple[int, int]:
    """How much a row looks like the header: by its known names, and failing those by its filled cells."""
    return len(set(guess_mapping(names, reading).values())), sum(map(bool, names))


def checked_mapping(names: Sequence[str], reading: Reading, source: Source) -> dict[str, str]:
    fields, mapping, file = fields_of(reading.kind), guess_mapping(names, reading), source.name
    if unknown := [field for field in reading.mapping if field not in fields]:
        raise Refusal(f"--map names {unknown[0]!r}, but the fields of {reading.kind} are: {', '.join(fields)}.")
    missing = _missing(mapping, reading.kind)
    absent = [field for field, column in reading.mapping.items() if column and field not in mapping]
    among_others = source.group is not None and source.group.lenient
    likelier = None if reading.live and not missing else _likelier_kind(names, len(set(mapping.values())), reading.kind)
    mistaken = (reading.kind, likelier) in _HARMFUL_MISTAKES and not reading.mapping
    if not (missing or absent or among_others or mistaken):
        return mapping

    if likelier and not (missing or absent):
        raise OtherKind(f"{file} holds {likelier}. Import it with --as {likelier}.")
    # With no known name, the "header" may be a row of patient data, which a message must not quote.
    found = f" Its columns are: {', '.join(names[:40])}." if len(mapping) > 1 or likelier or _wordy(names) else ""
    found += f" If it holds {likelier}, add --as {likelier}." if likelier else ""
    found = found or f" A table needs a header within its first {limits.TITLE_LINES} lines."
    # A file that comes close is a log with an odd column, and passing it over would leave a hole.
    error = (
        Refusal if len(mapping) > 1 and len(missing) < 2 and not likelier and reading.kind == "accesses" else OtherKind
    )
    if absent:
        raise error(f"{file} has no column {reading.mapping[absent[0]]!r}, which --map gives for {absent[0]}.{found}")
    if missing and reading.live:
        raise error(f"{file} has no {', '.join(missing)}. Send records with fields of those names.{found}")
    if missing:
        remedy = " ".join(f"--map {field}=COLUMN" for field in missing)
        raise error(f"{file} has no column for {', '.join(missing)}. Name it with {remedy}.{found}")
    return mapping


def _wordy(names: Sequence[str]) -> bool:
    """Any row of a log has a time, so a row of several cells with no run of digits is a header."""
    return len(names) > 2 and not any(re.search(r"\d\d", name) for name in names)


def _missing(mapping: dict[str, str], kind: str) -> list[str]:
    return [name for name, field in FIELDS[kind].items() if field.required and name not in mapping]


def _likelier_kind(names: Sequence[str], known: int, kind: str) -> str | None:
    """The other kind of record that has all it needs here, and knows more of the columns."""
    mappings = {other: guess_mapping(names, Reading(other)) for other in FIELDS if other != kind}
    counts = {other: len(set(found.values())) for other, found in mappings.items() if not _missing(found, other)}
    return max((other for other in counts if counts[other] > known), key=counts.__getitem__, default=None)
