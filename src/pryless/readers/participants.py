"""Who acted, on which device, and whether in an emergency. ATNA and FHIR share DICOM's model and codes."""

import re
from collections.abc import Collection, Sequence
from collections.abc import Set as AbstractSet
from typing import Literal

import msgspec

APPLICATION, DESTINATION, SOURCE = "110150", "110152", "110153"
HUMAN_USER = "humanuser"
_MACHINE_ROLES = frozenset({APPLICATION, "110151", DESTINATION, SOURCE, "110154", "110155"})
# The Swiss patient record's patient and representative, SNOMED's patient, and HL7's "self".
_PATIENT_ROLES = frozenset({"PAT", "REP", "116154003", "ONESELF"})
_PLACEHOLDERS = frozenset({"", "unknown", "<unknown>", "none", "<none>", "null", "n/a", "-", "anonymous"})
_SYSTEM_ACCOUNT = re.compile(
    r"_?system_?|.*\\system|localhost|.*\$|\d+(\.\d+){3,}|[\da-f]*(:[\da-f.]*){2,}(%.+)?", re.I
)
_HOST = re.compile(r"[\w-]+(\.[\w-]+){2,}")
_ENDPOINT = re.compile(r"/|[a-z]+://", re.I)

# Transactions in which the client asks and the server sends, so that the client is the data's destination.
_RETRIEVALS = frozenset({"ITI-12", "ITI-17", "ITI-39", "ITI-43", "ITI-68", "RAD-55", "RAD-69", "RAD-75", "RAD-107"})
_READS = frozenset({"read", "vread"})
_EXPORT = "110106"
# HL7's "break the glass", the Swiss emergency access, and DICOM's "emergency override started".
_OVERRIDES = frozenset({"BTG", "EMER", "110127"})

Kind = Literal["person", "patient", "machine"]


class Participant(msgspec.Struct, gc=False):
    id: str | None
    requestor: bool | None  # None where the message doesn't say
    roles: AbstractSet[str]
    address: str | None
    kind: Kind | None  # only where the message states it
    named: bool  # it has a person's name as well as an ID
    account: str = ""  # the ID without the system that issued it


def real_id(text: str | None) -> str | None:
    """An ID without stray spaces, or None for a placeholder such as `unknown`."""
    text = text.strip() if text else ""
    return None if text.lower() in _PLACEHOLDERS else text


def is_retrieval(event_codes: AbstractSet[str]) -> bool:
    return bool(event_codes & _RETRIEVALS or (event_codes & _READS and _EXPORT not in event_codes))


def is_emergency(codes: Collection[str]) -> bool:
    """Whether the codes of one list of purposes, or of an event's kind, mark an override.

    A sign-in token lists every purpose that its holder may claim, so emergency treatment counts only alone.
    """
    return not _OVERRIDES.isdisjoint(codes) or set(codes) == {"ETREAT"}


def choose(participants: Sequence[Participant], retrieval: bool) -> tuple[str | None, str | None, str]:
    """The user, their device, and whether they are `staff`, a `system` or a `patient`."""
    user = _user(participants)
    device = _device(participants, user, retrieval)
    return (user.id, device, _actor(user)) if user else (None, device, "staff")


def _user(participants: Sequence[Participant]) -> Participant | None:
    best, best_rank = None, 0
    for participant in participants:
        if participant.id and (rank := _rank(participant, alone=len(participants) == 1)) > best_rank:
            best, best_rank = participant, rank
    return best


def _rank(participant: Participant, alone: bool) -> int:
    """A person who asked, then the user of a machine that asked, then that machine, then a person who was there."""
    if participant.requestor is not False:
        machine_role = not _MACHINE_ROLES.isdisjoint(participant.roles)
        machine = participant.kind == "machine" or (machine_role and not _seems_personal(participant))
        if participant.requestor:
            return 3 if machine else 6 if machine_role and not participant.kind else 7
        if not machine and participant.kind != "patient":
            return 5 if participant.kind else 4
    if participant.kind == "person" and DESTINATION not in participant.roles:
        return 4 if HUMAN_USER in participant.roles else 2
    return 1 if alone or (participant.requestor is None and _is_client(participant)) else 0


def _is_client(participant: Participant) -> bool:
    return APPLICATION in participant.roles or SOURCE in participant.roles


def _actor(user: Participant) -> str:
    if user.kind == "patient" or not _PATIENT_ROLES.isdisjoint(user.roles):
        return "patient"
    if user.kind:
        return "staff" if user.kind == "person" else "system"
    if _SYSTEM_ACCOUNT.fullmatch(user.account):
        return "system"
    if _MACHINE_ROLES.isdisjoint(user.roles):
        return "system" if _ENDPOINT.match(user.account) and not (user.named or user.roles) else "staff"
    if _seems_personal(user):
        return "staff"
    # Some senders give a person the role of their client program. In doubt it is staff, so as not to escape review.
    transfers = SOURCE in user.roles or DESTINATION in user.roles
    return "staff" if transfers and not _is_address(user) and not _HOST.fullmatch(user.account) else "system"


def _seems_personal(participant: Participant) -> bool:
    """For one in a role that is meant for a process."""
    stated = participant.kind in ("person", "patient")
    return stated or ((participant.named or "@" in participant.account) and not _is_address(participant))


def _is_address(participant: Participant) -> bool:
    account = participant.account
    return bool(_ENDPOINT.match(account)) or "|" in account or account == participant.address


def _device(participants: Sequence[Participant], user: Participant | None, retrieval: bool) -> str | None:
    """The user's own address, or that of another who asked, of the application, or of the client."""
    if user and user.address:
        return user.address
    client = DESTINATION if retrieval else SOURCE
    best, best_rank = None, 0
    for each in participants:
        if each.address:
            rank = 4 if each.requestor else 3 if APPLICATION in each.roles else 2 if client in each.roles else 0
            if rank > best_rank:
                best, best_rank = each.address, rank
    if best or any(DESTINATION in each.roles for each in participants):
        return best
    # With no destination named, a source is the workstation whichever way the data went.
    sources = (each.address for each in participants if SOURCE in each.roles)
    return next((address for address in sources if address and not _ENDPOINT.match(address)), None)
