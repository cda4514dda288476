"""The FHIR data types that events and context share, and how a reference becomes an ID."""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

import msgspec
from msgspec.structs import replace

_LITERAL = re.compile(r"(?:[^?]*/)?([A-Z][A-Za-z]+)/([^/?#]+)(?:/_history/[^/]*)?(?:\?.*)?")
_CONDITIONAL = re.compile(r"(?:[^?]*/)?([A-Z][A-Za-z]+)\?identifier=([^&]+)")
DATE_LENGTH = len("2024-01-31")

Contents = Mapping[str | None, tuple[str | None, str | None]]
"""For each `#id`, the type and the ID of the resource that an event contains."""


class Element(msgspec.Struct, gc=False, frozen=True, rename="camel"):
    """Declares only the elements that are used; the decoder skips the rest without building them."""


class Code(Element, frozen=True):
    """A Coding or a CodeableConcept, without its labels: releases of FHIR swap one for the other."""

    code: str | int | None = None
    coding: tuple["Code", ...] = ()

    def codes(self) -> list[str]:
        return [str(each.code) for each in (self, *self.coding) if each.code is not None]


class Concept(Code, frozen=True):
    coding: tuple["Concept", ...] = ()
    display: str | None = None
    text: str | None = None

    def label(self) -> str | None:
        displays = (each.display for each in (self, *self.coding))
        return self.text or next(filter(None, displays), None) or next(iter(self.codes()), None)


class Identifier(Element, frozen=True):
    system: str | None = None
    value: str | int | None = None
    type: Code | None = None

    def key(self) -> str | None:
        if self.value is None or self.value == "":
            return None
        return f"{self.system}|{self.value}" if self.system else str(self.value)


class Reference(Element, frozen=True):
    reference: str | None = None
    type: str | None = None
    identifier: Identifier | None = None
    display: str | None = None

    def target(self) -> tuple[str | None, str | None]:
        """The type pointed at and the ID: `Type/id` without base URL or version, or else `system|value`."""
        reference = self.reference or ""
        kind, slash, rest = reference.partition("/")
        if slash and kind.isalpha() and "/" not in rest and "?" not in rest:  # as most are, and far quicker to see
            return kind, reference
        if conditional := _CONDITIONAL.fullmatch(reference):
            return conditional[1], unquote(conditional[2]).removeprefix("|")
        if literal := _LITERAL.fullmatch(reference):
            return literal[1], f"{literal[1]}/{literal[2]}"
        identifier = self.identifier.key() if self.identifier else None
        # `#id` means nothing outside its event.
        opaque = None if reference.startswith("#") else self.reference
        return self.type and self.type.rpartition("/")[2], identifier or opaque


def resolved(reference: Reference | None, contents: Contents) -> Reference | None:
    """A reference to `#id`, with the type and the ID of that resource written into it."""
    if reference is None or reference.reference not in contents:
        return reference
    kind, key = contents[reference.reference]
    return replace(reference, type=kind, identifier=Identifier(value=key) if key else reference.identifier)


class Period(Element, frozen=True):
    start: str | None = None
    end: str | None = None


class Name(Element, frozen=True):
    use: str | None = None
    text: str | None = None
    family: str | None = None
    given: tuple[str | None, ...] = ()
    period: Period | None = None

    def full(self) -> str | None:
        return " ".join(filter(None, (*self.given, self.family))) or self.text


def codes(concepts: Iterable[Code]) -> list[str]:
    return [code for concept in concepts for code in concept.codes()]
