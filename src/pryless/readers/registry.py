"""The formats, in the order in which they are asked whether a file is theirs."""

from collections.abc import Generator, Iterator
from importlib import import_module
from typing import Protocol

import polars as pl

from pryless.readers import parquet
from pryless.readers.source import OtherKind, Reading, Source


class Format(Protocol):
    def read(self, source: Source, reading: Reading) -> Iterator[pl.DataFrame]:
        """One or more batches of text columns, with `ROW` and perhaps `PROBLEM` and `CONTENT`."""


MESSAGE_FORMATS = ("syslog", "fhir", "jsonl", "atna")
"""Modules of this package that have `recognises(head)` too. Text that is none of theirs is a delimited table."""


def read_text(source: Source, reading: Reading) -> Generator[pl.DataFrame]:
    if reading.kind in source.not_for:
        raise OtherKind(f"{source.name} holds no {reading.kind}.")
    if source.batches:
        yield from source.batches(reading)
    elif parquet.recognises(source.head(4)):
        yield from parquet.read(source, reading)
    elif (head := source.text_head(reading.encoding)).strip():
        yield from _format_of(head).read(source, reading)
    else:
        raise OtherKind(f"{source.name} is empty. Export it again.")


def _format_of(head: bytes) -> Format:
    """Each module loads its own parser, so none is imported before it is needed. Every message has a bracket."""
    if any(bracket in head for bracket in b"<{["):
        for name in MESSAGE_FORMATS:
            if (known := import_module(f"pryless.readers.{name}")).recognises(head):
                return known
    return import_module("pryless.readers.delimited")
