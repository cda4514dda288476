"""Folders, zip files and workbooks, opened up into the files that they hold."""

import io
import os
import zipfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

from pryless.errors import Refusal
from pryless.readers import dialects, excel, limits
from pryless.readers.source import Group, Related, Source

_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_LITTER = (".", "~$", "__MACOSX", "Thumbs.db", "desktop.ini")


def sources_of(inputs: Iterable[Path | str | Source]) -> list[Source]:
    """The files of one import, each able to refer to the others."""
    if hasattr(inputs, "columns"):  # a data frame would pass for a list of names
        raise Refusal("pryless reads files, not data frames. Write the frame as Parquet first, and give its path.")
    sources: list[Source] = []
    named, related = Group(lenient=False), Related(sources)
    for given in inputs:
        if isinstance(given, Source) and given.group:  # already opened up
            sources.append(given)
            continue
        if isinstance(given, Source) or not Path(given).is_dir():
            source = given if isinstance(given, Source) else Source.of_path(given)
            name, found = source.name, list(_opened(source, 1, _Allowance(source)))
            held = len(found) != 1 or found[0].name != name
        else:
            name, held = str(given), True
            found = [part for file in _files(Path(given)) for part in _opened(file, 1, _Allowance(file))]
        if not found:
            raise Refusal(f"{name} holds no files.")
        group = Group(lenient=True, name=name) if held else named
        found = dialects.told_apart(found) if held else found
        group.size += len(found)
        sources += [replace(source, group=group, related=related) for source in found]
    return sources


def _files(folder: Path) -> Iterator[Source]:
    def refuse(error: OSError) -> None:
        raise Refusal(f"{error.filename} can't be read: {error.strerror}.")

    paths: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(_LITTER)]
        paths += [path for name in names if not name.startswith(_LITTER) and (path := Path(parent, name)).is_file()]
        _check_count(len(paths), str(folder))
    return map(Source.of_path, sorted(paths))


def _check_count(files: int, name: str) -> None:
    if files > limits.ARCHIVE_FILES:
        raise Refusal(f"{name} holds more than the limit of {limits.ARCHIVE_FILES:,} files. Import it in parts.")


class _Allowance:
    """What one file may unpack to, at every level together."""

    def __init__(self, source: Source) -> None:
        self.source, self.left = source, limits.unpacked(source.size)

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise Refusal(limits.too_packed(self.source.name))


def _opened(source: Source, depth: int, allowance: _Allowance) -> Iterator[Source]:
    signature = b"" if source.batches else source.head(len(excel.OLD_SIGNATURE))
    if signature == excel.OLD_SIGNATURE:
        yield from excel.sheets(source)
    elif not signature.startswith(_ZIP):
        yield source
    else:
        archive = _archive(source, depth)
        members = [member for member in archive.infolist() if not member.is_dir()]
        _check_count(len(members), source.name)
        size = sum(member.file_size for member in members)
        allowance.spend(size)
        if excel.PARTS.isdisjoint(archive.namelist()):
            # The members share this handle, which closes when the last of them is dropped.
            for member in sorted(members, key=lambda member: member.filename):
                if not any(part.startswith(_LITTER) and part != ".." for part in PurePosixPath(member.filename).parts):
                    name = f"{source.name}/{member.filename}"
                    part = Source(name, partial(_member, archive, member, name), member.file_size, member.compress_size)
                    yield from _opened(part, depth + 1, allowance)
        elif size > limits.IN_MEMORY_BYTES:
            raise _too_large(source)
        else:
            yield from excel.sheets(source)


def _archive(source: Source, depth: int) -> zipfile.ZipFile:
    if depth > limits.ARCHIVE_NESTING:
        raise Refusal(f"{source.name} is past the limit of {limits.ARCHIVE_NESTING} zip files deep. Unpack it first.")
    try:
        if source.path and not source.is_gzipped():
            return zipfile.ZipFile(source.path)
        if source.size > limits.IN_MEMORY_BYTES:
            raise _too_large(source)
        with source.open() as file:  # going backwards in a packed stream would unpack it again each time
            return zipfile.ZipFile(io.BytesIO(file.read()))
    except (zipfile.BadZipFile, NotImplementedError, UnicodeError, OSError):
        raise source.damaged() from None


def _too_large(source: Source) -> Refusal:
    limit = limits.IN_MEMORY_BYTES >> 30
    return Refusal(f"{source.name} unpacks to more than the limit of {limit} GB. Unpack it, or save it as CSV.")


def _member(archive: zipfile.ZipFile, member: zipfile.ZipInfo, name: str) -> BinaryIO:
    if member.flag_bits & 1:
        raise Refusal(f"{name} is protected by a password. Unpack it first.")
    try:
        return cast(BinaryIO, io.BufferedReader(archive.open(member)))
    except NotImplementedError:
        raise Refusal(f"{name} is packed by a method that can't be read here. Unpack it first.") from None
    except (ValueError, OSError):  # the directory points outside the file
        raise zipfile.BadZipFile from None
