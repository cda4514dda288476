"""Cuts JSON of any size into its messages: the lines of JSON Lines, or the objects of a list or a Bundle."""

import re
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

import msgspec

from pryless.readers import limits
from pryless.readers.messages import Message

ERRORS = (msgspec.DecodeError, UnicodeError, RecursionError)

# Inside one document, an object can only follow a comma, a colon or an opening bracket.
_OBJECT_ON_NEXT_LINE = re.compile(rb'[^\s,:\[][ \t\r]*+\n\s*+\{ *"')
_WHOLE_FIRST_LINE = re.compile(rb"\s*+\{.*\}[ \t\r]*+\n\s*+[^,\]}]")
# A file cut from a longer one may open with the end of a line, and one from an editor with a comment.
_OPENING = re.compile(
    rb"\s*+(?:(?://|#|```).*\n\s*+)*+"
    rb'(?:\[\s*+(?:\]\s*$|[{\["]|(?:\d+|null)\s*[,\]])|\{\s*+["}]|.*\n\{ *".*\}\r?$)',
    re.MULTILINE,
)


def is_json(head: bytes) -> bool:
    return _OPENING.match(head) is not None


def messages(stream: BinaryIO, head: bytes) -> Iterator[Message]:
    if _WHOLE_FIRST_LINE.match(head) or _OBJECT_ON_NEXT_LINE.search(head):
        return _lines(stream)
    from pryless.readers.json_document import objects  # only this needs NumPy

    return objects(stream)


def reason(error: Exception) -> str:
    """Why a message couldn't be decoded, from one of `ERRORS`. The decoder names places and types, never values."""
    if isinstance(error, RecursionError):
        return "the message is nested too deeply"
    if isinstance(error, UnicodeError) or "utf-8" in str(error).lower():
        return "the message is not UTF-8 text; name its encoding with --encoding"
    return f"the message can't be read: {error}"


def _lines(stream: BinaryIO) -> Iterator[Message]:
    limit = limits.MESSAGE_BYTES
    next_line = partial(stream.readline, limit + 1)
    for number, line in enumerate(iter(next_line, b""), 1):
        if len(line) > limit:
            while line and not line.endswith(b"\n"):
                line = next_line()
            yield number, b"", limits.too_long(limit)
        elif not line.isspace():
            yield number, line, None
