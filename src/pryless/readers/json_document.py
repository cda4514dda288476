"""Cuts one JSON document into the objects of its list, without holding it whole or letting one spoil another."""

import re
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from pryless.readers import limits
from pryless.readers.messages import CHUNK_BYTES, Message

_LIST_OF_MESSAGES = re.compile(rb'"(?:entry|accesses|items|data|records|rows|results|events|value)"\s*:\s*$')
_MARKS = bytes(byte in b'"[]{}' for byte in range(256))
_QUOTE, _OPEN_LIST, _OPEN_OBJECT = b'"[{'
_STRAY = re.compile(rb"[^\s,]")
_KEY_BYTES = 200
_CUT_SHORT = "the JSON stops short or its brackets don't match, so nothing from here on can be read"


class _Brackets:
    """Finds the brackets outside strings, a chunk at a time, with no Python step for each byte or token."""

    def __init__(self) -> None:
        self.depth = 0
        self.in_string = False
        self.escaped = False

    def find(self, chunk: bytes) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each bracket's position, the depth of what it encloses, and whether it opens."""
        if self.escaped:
            chunk = b"_" + chunk[1:]
        if b"\\" in chunk:
            chunk = chunk.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self.escaped = chunk.endswith(b"\\")
        places = np.flatnonzero(np.frombuffer(chunk.translate(_MARKS), np.bool_))
        marks = np.frombuffer(chunk, np.uint8)[places]
        quotes = marks == _QUOTE
        in_string = np.logical_xor.accumulate(quotes) ^ self.in_string
        brackets = ~(quotes | in_string)
        places, marks = places[brackets], marks[brackets]
        opens = (marks == _OPEN_LIST) | (marks == _OPEN_OBJECT)
        depths = self.depth + np.cumsum(np.where(opens, 1, -1))
        self.in_string = bool(in_string[-1]) if len(in_string) else self.in_string
        self.depth = int(depths[-1]) if len(depths) else self.depth
        return places, depths + ~opens, opens


class _Cutter:
    """Follows the three outermost levels of brackets, and keeps no more than the message that is open."""

    def __init__(self) -> None:
        self.buffer = bytearray()
        self.number = 0
        self.level = 1  # the depth at which messages lie
        self.start: int | None = None  # of the open message; negative once it is too long to keep
        self.gap: int | None = 0  # the start of a stretch between messages, which should hold only commas

    def bracket(self, place: int, depth: int, opening: bool) -> Iterator[Message]:
        yield from self.strays(place)
        starts_list = opening and self.buffer[place] == _OPEN_LIST
        if starts_list and depth == self.level == 1:
            self.level, self.gap = 2, place + 1
        elif starts_list and depth == 2 != self.level and self._holds_messages(place):
            self.level, self.start, self.gap = 3, None, place + 1
        elif depth == self.level and opening and self.gap is not None:
            self.start, self.gap = place, None
        elif depth == self.level and self.start is not None:
            if self.start < 0 or place - self.start >= limits.MESSAGE_BYTES:
                yield self.message(b"", limits.too_long(limits.MESSAGE_BYTES))
            else:
                yield self.message(bytes(self.buffer[self.start : place + 1]), None)
            self.start, self.gap = None, place + 1
        elif depth < self.level and not opening:
            self.level, self.gap = (1, place + 1) if depth == 1 else (self.level, None)

    def strays(self, end: int) -> Iterator[Message]:
        if self.gap is not None:
            if _STRAY.search(self.buffer, self.gap, end):
                yield self.message(bytes(self.buffer[self.gap : end].strip(b", \r\n")), "it isn't a JSON object")
            self.gap = end

    def message(self, text: bytes, problem: str | None) -> Message:
        self.number += 1
        return self.number, text, problem

    def forget(self) -> None:
        """Drop what has been dealt with."""
        spent = max(0, len(self.buffer) - _KEY_BYTES)
        if self.start is not None:
            kept = self.start >= 0 and len(self.buffer) - self.start <= limits.MESSAGE_BYTES
            spent = min(spent, self.start) if kept else spent
            self.start = self.start - spent if kept else -1
        if self.gap is not None:
            self.gap -= spent
        del self.buffer[:spent]

    def _holds_messages(self, place: int) -> bool:
        return _LIST_OF_MESSAGES.search(self.buffer, max(0, place - _KEY_BYTES), place) is not None


def objects(stream: BinaryIO) -> Iterator[Message]:
    brackets, cutter = _Brackets(), _Cutter()
    while chunk := stream.read(CHUNK_BYTES):
        places, depths, opens = brackets.find(chunk)
        outer = depths <= 3
        places = places[outer] + len(cutter.buffer)
        cutter.buffer += chunk
        for place, depth, opening in zip(places.tolist(), depths[outer].tolist(), opens[outer].tolist(), strict=True):
            if depth < 1:
                yield cutter.message(b"", _CUT_SHORT)
                return
            yield from cutter.bracket(place, depth, opening)
        yield from cutter.strays(len(cutter.buffer))
        cutter.forget()
    if brackets.depth and cutter.level > 1:
        raise EOFError  # any number of messages may be missing, so the file is refused as cut off
    if brackets.depth or brackets.in_string:
        yield cutter.message(b"" if cutter.start is None else bytes(cutter.buffer[max(0, cutter.start) :]), _CUT_SHORT)
