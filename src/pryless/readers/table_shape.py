"""The shape of a delimited file: its header, its separator, and the untidiness that the quick parser can't take."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice
from typing import BinaryIO

from pryless.readers import limits
from pryless.readers.columns import guess_mapping, header_fit
from pryless.readers.source import HEAD_BYTES, OtherKind, Reading, Source

SEPARATORS = ",\t;|"
_LINES_AT_ONCE = 10_000


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]
    untidy: bool = False
    """Spaces come before quotation marks, or the header and the rows differ in their empty cells at the end."""


def find_header(source: Source, reading: Reading) -> Header:
    """The line and separator that give the most known column names, and failing that the most columns."""
    head = source.text_head(reading.encoding)
    text = io.StringIO(head.decode(errors="replace"), newline=None)
    lines = text.readlines()[: 2 * limits.TITLE_LINES]
    candidates = [
        Header(number, separator, _cells(line, separator))
        for number, line in enumerate(lines[: limits.TITLE_LINES], 1)
        for separator in [each for each in SEPARATORS if each in line] or ","
    ]
    header = max(candidates, key=lambda header: header_fit(header.names, reading))
    markup = head.lstrip().startswith((b"<", b"%PDF"))
    if (b"\0" in head or markup) and len(guess_mapping(header.names, reading)) < 2:
        raise OtherKind(f"{source.name} isn't in a format that pryless reads. Export it as CSV or as a workbook.")
    if len(header.names) > limits.COLUMNS:
        raise OtherKind(f"{source.name} has more than the limit of {limits.COLUMNS:,} columns.")
    if len(head) == HEAD_BYTES and not lines[header.line - 1].endswith("\n"):
        raise OtherKind(f"{source.name} has a header past the limit of {HEAD_BYTES >> 10} KB. Export fewer columns.")

    names = _without_empty_end(header.names, 1)
    rows = [cells for line in lines[header.line :] if len(cells := _cells(line, header.separator)) > 1]
    uneven = any(
        len(row) != len(header.names) and len(_without_empty_end(row, len(names))) == len(names) for row in rows
    )
    if uneven or re.search(re.escape(header.separator.encode()) + rb' +"[^"]', head):
        return Header(header.line, header.separator, names, untidy=True)
    return header


def _cells(line: str, separator: str) -> list[str]:
    return [
        cell.replace("\0", "").strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    ]


def _without_empty_end(cells: list[str], least: int) -> list[str]:
    end = len(cells)
    while end > least and not cells[end - 1].strip():
        end -= 1
    return cells[:end]


class Tidied(io.RawIOBase):
    """An untidy file written out again, row for row, by the standard library's slower and more lenient parser."""

    def __init__(self, file: BinaryIO, header: Header) -> None:
        text = io.TextIOWrapper(file, "utf-8", errors="surrogateescape", newline="")
        self.header = header
        self.waiting = bytearray(b"\n" * len(list(islice(text, header.line - 1))))
        csv.field_size_limit(max(csv.field_size_limit(), limits.ROW_BYTES))
        self.rows = csv.reader(text, delimiter=header.separator, skipinitialspace=True)

    def read(self, size: int = -1) -> bytes:
        width = len(self.header.names)
        while len(self.waiting) < size and (rows := list(islice(self.rows, _LINES_AT_ONCE))):
            text = io.StringIO()
            csv.writer(text, delimiter=self.header.separator).writerows(_without_empty_end(row, width) for row in rows)
            self.waiting += text.getvalue().encode(errors="surrogateescape")
        data = bytes(self.waiting[:size])
        del self.waiting[:size]
        return data
