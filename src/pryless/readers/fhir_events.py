"""The accesses in one FHIR AuditEvent. One shape covers R4 and R5, since no element says which was meant."""

from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from pryless.readers import participants
from pryless.readers.fhir_agents import LONGEST_REMEMBERED, REMEMBERED, cast_of
from pryless.readers.fhir_types import (
    DATE_LENGTH,
    Code,
    Concept,
    Contents,
    Element,
    Identifier,
    Name,
    Period,
    Reference,
    codes,
    resolved,
)
from pryless.readers.messages import Row
from pryless.readers.participants import real_id

_PATIENT_ROLE = "1"
_NOTHING = msgspec.Raw(b"[]")
_NO_CONTENTS: Contents = {}


class _Entity(Element, frozen=True):
    what: Reference | None = None
    type: Code | None = None
    role: Code | None = None
    name: str | None = None
    reference: Reference | None = None  # STU3, as is the next
    identifier: Identifier | None = None


class _Outcome(Element, frozen=True):
    code: Code | None = None


class _Contained(Element, frozen=True):
    resource_type: str | None = None
    id: str | None = None
    identifier: tuple[Identifier, ...] | Identifier = ()
    name: tuple[Name, ...] | Name | str = ()


class AuditEvent(Element, frozen=True):
    """The agents and the codes stay as bytes. Logs repeat them endlessly, so each is worked out once and kept."""

    resource_type: str | None = None
    id: str | int | None = None
    type: msgspec.Raw = _NOTHING
    subtype: msgspec.Raw = _NOTHING
    code: msgspec.Raw = _NOTHING
    category: msgspec.Raw = _NOTHING
    action: str | None = None
    recorded: str | None = None
    period: Period | None = None
    occurred_period: Period | None = None
    occurred_date_time: str | None = None
    outcome: str | int | _Outcome | None = None
    purpose_of_event: tuple[Code, ...] = ()
    authorization: tuple[Code, ...] = ()
    patient: Reference | None = None
    agent: msgspec.Raw = _NOTHING
    entity: tuple[_Entity, ...] = ()
    contained: tuple[_Contained, ...] = ()
    event: msgspec.Raw = _NOTHING  # only before STU3


class _EventKind(NamedTuple):
    routine: str | None
    restful: bool
    retrieval: bool
    emergency: bool


# The routine, whether it is a REST call, the user, device and actor, the emergency mark, a patient acted for.
_Setting = tuple[str | None, bool, str | None, str | None, str, str | None, str | None]
Settings = dict[bytes, _Setting]
"""What one file's combinations of codes and agents have been found to mean, by their bytes."""

decode = msgspec.json.Decoder(AuditEvent).decode
_decode_concepts = msgspec.json.Decoder(tuple[Concept, ...] | Concept | None).decode


def rows(number: int, event: AuditEvent, known: Settings) -> list[Row]:
    """A row for each patient that the event names. Raises one of `json_stream.ERRORS`."""
    contents = _NO_CONTENTS
    if event.contained:
        contents = _contents(event)
        event = _with_resolved(event, contents)
    setting_key = b"\0".join((event.subtype, event.code, event.type, event.category, event.agent))
    setting = None if contents else known.get(setting_key)
    if setting is None:
        setting = _setting(event, contents)
        if len(known) >= REMEMBERED:
            known.clear()
        if not contents and len(setting_key) <= LONGEST_REMEMBERED:
            known[setting_key] = setting
    routine, restful, user, device, actor, mark, represented = setting

    patients: dict[str | None, None] = {}
    subject = None  # the type of the resource that was handled
    if event.patient and (patient := event.patient.target()[1] or event.patient.display):
        patients[patient] = None
    for entity in event.entity:
        what = entity.what or entity.reference
        target, patient = what.target() if what and what.reference else (None, None)
        if target != "Patient":
            role = entity.role
            plain = target and not (role and (role.coding or role.code == _PATIENT_ROLE))  # spares most the call
            patient = None if plain else _patient(entity)
            subject = subject or (None if patient else target)
        if patient:
            patients[patient] = None

    if (purposes := event.purpose_of_event or event.authorization) and participants.is_emergency(codes(purposes)):
        mark = "1"
    if restful and subject:
        routine = f"{routine} {subject}"
    period = event.period or event.occurred_period
    time = period.start if period else event.occurred_date_time
    if not time or len(time) <= DATE_LENGTH:
        time = event.recorded or time
    duration = _seconds(period) if period else None
    outcome = event.outcome
    if outcome is not None and type(outcome) is not str:
        outcome = _outcome(outcome)
    action, key = event.action, None if event.id is None else str(event.id)
    found = []
    for each in patients or (represented,):  # a comprehension would slow every variable that it uses
        row = (number, None, None, time, user, each, device, routine, duration, action, outcome, mark, key, actor)
        found.append(row)
    return found


def _setting(event: AuditEvent, contents: Contents) -> _Setting:
    if event.agent is _NOTHING and event.event is not _NOTHING:
        raise msgspec.ValidationError("it is from a release of FHIR before STU3")
    kind = _event_kind(b"\0".join((event.subtype, event.code, event.type, event.category)))
    cast = cast_of(event.agent, kind.retrieval, contents)
    mark = "1" if kind.emergency or cast.emergency else None
    return kind.routine, kind.restful, cast.user, cast.device, cast.actor, mark, cast.represented


@lru_cache(maxsize=1024)
def _event_kind(elements: bytes) -> _EventKind:
    """From the elements that say what happened, the most particular first."""
    concepts: list[Concept] = []
    for element in elements.split(b"\0"):
        decoded = _decode_concepts(element) or ()
        concepts += decoded if isinstance(decoded, tuple) else [decoded]
    found = set(codes(concepts))
    particular = [concept for concept in concepts if "rest" not in concept.codes()]
    restful = len(particular) < len(concepts)
    # Servers word the same interaction as they like, but its code is a plain word.
    labels = codes(particular) if restful else [concept.label() for concept in particular]
    routine = next(filter(None, labels), "rest" if restful else None)
    return _EventKind(routine, restful, participants.is_retrieval(found), participants.is_emergency(found))


def _patient(entity: _Entity) -> str | None:
    """The patient that an entity names other than by a reference to a Patient, if any."""
    what = entity.what or (entity.identifier and Reference(identifier=entity.identifier)) or entity.reference
    target, patient = what.target() if what else (None, None)
    marked = entity.role and _PATIENT_ROLE in entity.role.codes()
    if marked or target == "Patient" or (entity.type and entity.type.code == "Patient"):
        return real_id(patient or (what and what.display) or entity.name)
    return None


def _contents(event: AuditEvent) -> Contents:
    contents: dict[str | None, tuple[str | None, str | None]] = {}
    for resource in event.contained:
        identifiers = resource.identifier if isinstance(resource.identifier, tuple) else (resource.identifier,)
        named = resource.name if isinstance(resource.name, tuple) else (resource.name,)
        names = [name if isinstance(name, str) else name.full() for name in named]
        keys = [identifier.key() for identifier in identifiers] + names
        contents.setdefault(f"#{resource.id}", (resource.resource_type, next(filter(None, keys), None)))
    return contents


def _with_resolved(event: AuditEvent, contents: Contents) -> AuditEvent:
    entities = tuple(
        replace(entity, what=resolved(entity.what, contents), reference=resolved(entity.reference, contents))
        for entity in event.entity
    )
    return replace(event, patient=resolved(event.patient, contents), entity=entities)


def _outcome(outcome: str | int | _Outcome) -> str | None:
    if isinstance(outcome, _Outcome):
        return next(iter(outcome.code.codes()), None) if outcome.code else None
    return str(outcome)


def _seconds(period: Period) -> str | None:
    if period.start and period.end and min(len(period.start), len(period.end)) > DATE_LENGTH:
        with suppress(ValueError, TypeError):
            seconds = (datetime.fromisoformat(period.end) - datetime.fromisoformat(period.start)).total_seconds()
            return str(seconds) if seconds >= 0 else None
    return None
