"""ATNA audit messages as syslog carries them, from a capture or from a live connection."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import polars as pl

from pryless.readers import atna, xml_stream
from pryless.readers.messages import CHUNK_BYTES, Row, batches, digest, problem_row
from pryless.readers.source import Reading, Source
from pryless.readers.syslog_framing import STARTS, Frame, Framer

_CLOSING_TAG = re.compile(b"</" + xml_stream.PREFIX + atna.NAME + rb"\s*>")
# RFC 5424's time. RFC 3164's has no year and no zone, so it can't stand in for an event's.
_SENT = re.compile(rb"<\d+>(?:\d{1,2} )?(\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-]\d\d:\d\d)?)")


def recognises(head: bytes) -> bool:
    return STARTS.match(head.lstrip()) is not None


def read(source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
    atna.require_accesses(source, reading)
    return batches(_rows(_frames(source, reading), reading))


def source(name: str, frames: Sequence[Frame]) -> Source:
    """Messages from a live connection, to be imported as a file is."""
    whole = Source.of_bytes(name, b"".join(b"%d %b" % (len(frame.message), frame.message) for frame in frames))
    return replace(whole, batches=lambda reading: batches(_rows(frames, reading)))


def _frames(source: Source, reading: Reading) -> Iterator[Frame]:
    framer = Framer()
    with source.open_text(reading.encoding) as stream:
        while chunk := stream.read(CHUNK_BYTES):
            yield from framer.feed(chunk)
    yield from framer.close()


def _rows(frames: Iterable[Frame], reading: Reading) -> Iterator[Row]:
    from pryless.readers import atna_events

    for number, (message, problem) in enumerate(frames, 1):
        opening = atna.START_TAG.search(message)
        closing = opening and _CLOSING_TAG.search(message, opening.end())
        if problem or not opening or not closing:
            reason = problem or (xml_stream.CUT_SHORT if opening else "it holds no ATNA audit message")
            yield problem_row(number, reason, message)
            continue
        encoding = None if reading.encoding else xml_stream.declared_encoding(message[: opening.start()])
        sent = _SENT.match(message)
        # Whatever follows the closing tag depends on the framing, so it is no part of the message's identity.
        event = digest(message[: closing.end()])
        xml = message[opening.start() : closing.end()]
        yield from atna_events.rows(number, xml, event, encoding, sent[1].decode() if sent else None)
        if atna.START_TAG.search(message, closing.end()):
            yield problem_row(number, "a syslog message may hold only one audit message", message[closing.end() :])
