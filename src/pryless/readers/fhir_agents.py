"""Who an AuditEvent's agents say acted, and from where.

A log repeats the same few agents endlessly, perhaps with a new token each time, so each answer is remembered
under the elements that matter.
"""

from functools import lru_cache

import msgspec
from msgspec.structs import replace

from pryless.readers import participants
from pryless.readers.fhir_types import Code, Contents, Element, Identifier, Reference, codes, resolved
from pryless.readers.participants import Kind, Participant, real_id

REMEMBERED = 16_384
LONGEST_REMEMBERED = 8192
_KINDS: dict[str | None, Kind] = {
    **dict.fromkeys(("Practitioner", "PractitionerRole", participants.HUMAN_USER), "person"),
    **dict.fromkeys(("Patient", "RelatedPerson"), "patient"),
    **dict.fromkeys(("Device", "Organization", "Endpoint", "Client", "ClientApplication", "Bot"), "machine"),
    **dict.fromkeys(("authserver", "dataprocessor", "homeCommunityId"), "machine"),
}


class _Network(Element, frozen=True):
    address: str | None = None


class _Agent(Element, frozen=True):
    type: Code | None = None
    role: tuple[Code, ...] = ()
    who: Reference | None = None
    alt_id: str | None = None
    name: str | None = None
    requestor: bool | None = None
    network: _Network | None = None
    network_string: str | None = None
    network_uri: str | None = None
    network_reference: Reference | None = None
    purpose_of_use: tuple[Code, ...] = ()
    authorization: tuple[Code, ...] = ()
    reference: Reference | None = None  # STU3, as is the next
    user_id: Identifier | None = None


class _Part(msgspec.Struct, gc=False):
    participant: Participant
    emergency: bool
    is_patient: bool


class Cast(msgspec.Struct, gc=False):
    user: str | None
    device: str | None
    actor: str
    emergency: bool
    represented: str | None  # a patient for whom the user acts


_decode = msgspec.json.Decoder(tuple[_Agent, ...] | None, strict=False).decode


def cast_of(agents_json: msgspec.Raw, retrieval: bool, contents: Contents) -> Cast:
    agents = _decode(agents_json) or ()
    if contents:
        agents = tuple(replace(agent, who=resolved(agent.who or agent.reference, contents)) for agent in agents)
    cast = _cast(agents, retrieval)
    if len(agents_json) > LONGEST_REMEMBERED:
        forget()
    return cast


def forget() -> None:
    _cast.cache_clear()
    _part.cache_clear()


@lru_cache(maxsize=REMEMBERED)
def _cast(agents: tuple[_Agent, ...], retrieval: bool) -> Cast:
    parts = list(map(_part, agents))
    user, device, actor = participants.choose([part.participant for part in parts], retrieval)
    emergency, represented = False, None
    for part in parts:
        emergency = emergency or part.emergency
        if part.is_patient and not part.participant.requestor and part.participant.id != user:
            represented = part.participant.id
    return Cast(user, device, actor, emergency, represented)


@lru_cache(maxsize=REMEMBERED)
def _part(agent: _Agent) -> _Part:
    who = agent.who or agent.reference
    target, agent_id = who.target() if who else (None, None)
    roles = set(agent.type.codes()) if agent.type else set()
    if agent.role:
        roles.update(codes(agent.role))
    kind = _KINDS.get(target)
    for role in sorted(roles):
        kind = kind or _KINDS.get(role)
    agent_id = real_id(
        agent_id
        or (agent.user_id and agent.user_id.key())
        or agent.alt_id
        or agent.name
        or (who.display if who else None)
    )
    address = agent.network.address if agent.network else agent.network_string or agent.network_uri
    if reference := agent.network_reference:
        address = reference.target()[1] or reference.display
    account = agent_id.rpartition("|")[2] if agent_id else ""
    participant = Participant(agent_id, agent.requestor, roles, address, kind, agent.name is not None, account)
    purposes = agent.purpose_of_use or agent.authorization
    return _Part(participant, bool(purposes) and participants.is_emergency(codes(purposes)), target == "Patient")
