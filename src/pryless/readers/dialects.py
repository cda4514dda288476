"""Vendors' tables: how each is known by its columns, which column holds which field, and what its values mean."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath

import polars as pl

from pryless.readers.source import Source

Rule = Callable[[pl.Expr], pl.Expr]


@dataclass(frozen=True)
class Dialect:
    """Names are in lower case, with only their letters and digits."""

    name: str
    kind: str
    marks: str
    """A table that has all these columns is of this dialect. `a/b` means either."""
    columns: Mapping[str, str]
    """Field to its columns, likeliest first. An empty text leaves the field out, whatever the table has."""
    rules: Mapping[str, Rule] = field(default_factory=dict)


def _none_if(*marks: str) -> Rule:
    return lambda text: pl.when(~text.is_in(marks)).then(text)


def _letter(letters: Mapping[str, str]) -> Rule:
    return lambda text: pl.coalesce(pl.when(text.str.contains(word)).then(pl.lit(letters[word])) for word in letters)


_NULL = _none_if("NULL", "\\N")

DIALECTS = [
    Dialect(
        "Epic Clarity ACCESS_LOG",
        "accesses",
        "accesstime/accessinstant userid accessinstant/metricid/metricname/csn/patid",
        {"time": "accesstime accessinstant", "routine": "metricname metricid", "action": "accessactionc"},
        dict.fromkeys(("user", "patient", "device", "routine", "action"), _NULL),
    ),
    Dialect("Epic Clarity CLARITY_EMP", "logins", "userid systemlogin", {}, dict.fromkeys(("login", "user"), _NULL)),
    Dialect(
        "Epic Clarity CLARITY_EMP or CLARITY_SER",
        "staff",
        "userid systemlogin/provid/provtype",
        {"role": "provtype", "name": "name provname", "aliases": "systemlogin"},
        {"user": _NULL},
    ),
    Dialect(
        "OpenEMR log",
        "accesses",
        "date event user patientid groupname/crtuser/logfrom/category",
        {"time": "date", "routine": "event", "action": "event", "event": "id"},
        {
            "user": _NULL,
            "patient": _none_if("0", "0.0", "NULL", "\\N"),
            "action": _letter({"-select$|^view$": "R", "-insert$": "C", "-(update|replace)$": "U", "-delete$": "D"}),
        },
    ),
    Dialect(
        "Bahmni audit_log",
        "accesses",
        "eventtype datecreated userid/auditlogid",
        {
            "time": "datecreated",
            "routine": "eventtype",
            "action": "eventtype",
            "outcome": "eventtype",
            "event": "auditlogid",
        },
        {
            "user": _NULL,
            "patient": _NULL,
            "action": _letter({"^(VIEWED|ACCESSED)_": "R", "^(REGISTER|CREATE)_": "C", "^EDIT_": "U", "^DELETE_": "D"}),
            "outcome": lambda text: pl.when(text.str.ends_with("_FAILED")).then(pl.lit("failure")),
        },
    ),
    Dialect("Synthea patients", "patients", "id birthdate first last", {"patient": "id"}),
    Dialect(
        "Synthea providers",
        "staff",
        "id organization name speciality/specialty",
        # The address is the workplace's, which would make a household of every practice.
        {"user": "id", "role": "speciality specialty", "department": "organization", "surname": "name"}
        | {"name": "name", "address": "", "postcode": ""},
        {"surname": lambda name: name.str.extract(r"(\S+)$")},
    ),
    Dialect(
        "Synthea encounters",
        "encounters",
        "start patient organization encounterclass",
        {"department": "organization"},
    ),
]
_SYNTHEA_FILES = {"patients": "patients", "staff": "providers", "encounters": "encounters"}


def dialect_of(names: Collection[str], kind: str) -> Dialect | None:
    for dialect in DIALECTS:
        marks = (mark.split("/") for mark in dialect.marks.split())
        if dialect.kind == kind and all(any(name in names for name in either) for either in marks):
            return dialect
    return None


def told_apart(sources: list[Source]) -> list[Source]:
    """In a Synthea folder each kind has one file, though a dozen others have a patient and a start too."""
    stems = [PurePath(source.name).name.partition(".csv")[0] for source in sources]
    if not set(_SYNTHEA_FILES.values()) <= set(stems) or "staff" in stems:
        return sources
    return [
        replace(source, not_for=frozenset(kind for kind, own in _SYNTHEA_FILES.items() if own != stem))
        for source, stem in zip(sources, stems, strict=True)
    ]
