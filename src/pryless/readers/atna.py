"""IHE ATNA audit messages in XML: one, many in a row, many in a wrapper, or among the lines of a log."""

import re
from collections.abc import Iterator

import polars as pl

from pryless.readers import xml_stream
from pryless.readers.messages import Row, batches, digest, problem_row
from pryless.readers.source import OtherKind, Reading, Source

NAME = b"AuditMessage"
START_TAG = re.compile(b"<" + xml_stream.PREFIX + NAME + rb"[\s>#]")


def recognises(head: bytes) -> bool:
    # A table may keep each message in a cell, where its quotation marks are doubled.
    return START_TAG.search(head) is not None and not re.search(rb'EventDateTime=""\d', head)


def read(source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
    require_accesses(source, reading)
    return batches(_rows(source, reading))


def require_accesses(source: Source, reading: Reading) -> None:
    if reading.kind != "accesses":
        raise OtherKind(f"{source.name} holds audit messages, not {reading.kind}. Import it without --as.")


def _rows(source: Source, reading: Reading) -> Iterator[Row]:
    from pryless.readers import atna_events

    encoding = None if reading.encoding else xml_stream.declared_encoding(source.head())
    with source.open_text(reading.encoding) as stream:
        for number, cut in enumerate(xml_stream.cut(stream, NAME), 1):
            if cut.problem:
                yield problem_row(number, cut.problem, cut.xml)
            else:
                yield from atna_events.rows(number, cut.xml, digest(cut.xml), encoding)
