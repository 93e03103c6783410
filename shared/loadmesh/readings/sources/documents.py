"""Opening a file, and unpacking it."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import unquote

import pyarrow as pa

from loadmesh.errors import InputError, option
from loadmesh.readings.sources.paths import holds_data, stem
from loadmesh.readings.sources.signatures import Format, format_of, unread_format
from loadmesh.readings.vocabulary import METER, NOT_METER, plain

_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DEEPEST_PACKING = 3
_LEAST_UNPACKED_BYTES, _MOST_INFLATION = 200 << 20, 50


@dataclass(frozen=True)
class Document:
    """An unpacked file. `meter` is its id if it holds none; `path` is set if it lies on disk as it is."""

    name: str
    meter: str
    format: Format
    open: Callable[[], IO[bytes]]
    path: Path | None = None
    keys: dict[str, str] = field(default_factory=dict)

    def whole(self) -> bytes:
        with self.open() as file:
            return file.read()


@contextmanager
def as_input_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"{name} is not text in {getattr(error, 'encoding', 'this encoding')}. Name its encoding: "
            f"{option('encoding', 'cp1252')} for western Europe, {option('encoding', 'gbk')} for Chinese, and so on. "
            "Or save it as UTF-8."
        ) from error
    except PermissionError as error:
        raise InputError(f"{name} cannot be read: permission denied. Give this user read access.") from error
    except (OSError, EOFError, csv.Error, zlib.error, zipfile.BadZipFile, pa.ArrowException) as error:
        raise InputError(f"{name} is damaged or cut short: {error}. Export it again.") from error


def documents(path: Path, meter: str) -> Iterator[Document]:
    if not path.is_file():
        raise InputError(f"{path} is not a regular file. Save the data to a file first.")
    most_bytes = max(_LEAST_UNPACKED_BYTES, _MOST_INFLATION * path.stat().st_size)
    file = Document(str(path), meter, "text", lambda: path.open("rb"), path, _folder_keys(path.absolute().as_posix()))
    return _unpacked(file, most_bytes, 0)


def _unpacked(packed: Document, most_bytes: int, depth: int) -> Iterator[Document]:
    name, opener = packed.name, packed.open
    with opener() as file:
        start = file.read(512)
    if depth > _DEEPEST_PACKING:
        raise InputError(f"{name} is packed more than {_DEEPEST_PACKING} times over. Unpack it first.")
    if start.startswith((b"\x1f\x8b", b"\x28\xb5\x2f\xfd")) or re.match(rb"BZh\d1AY", start):
        codec = {0x1F: "gzip", 0x42: "bz2", 0x28: "zstd"}[start[0]]
        inner = replace(packed, open=lambda: io.BufferedReader(pa.CompressedInputStream(opener(), codec)), path=None)
        yield from _unpacked(inner, most_bytes, depth + 1)
        return
    is_zip = start.startswith((b"PK\x03\x04", b"PK\x05\x06"))
    kind = "workbook" if is_zip else format_of(start, name)
    if depth and kind == "sqlite":
        raise InputError(f"{name} is a packed SQLite database. Unpack it first.")
    if depth and kind != "text":
        _refuse_inflation(packed, most_bytes)
    if not is_zip:
        yield replace(packed, format=kind)
        return
    with opener() as file, zipfile.ZipFile(file if file.seekable() else io.BytesIO(file.read())) as archive:
        if _WORKBOOK_PARTS & set(archive.namelist()):
            yield replace(packed, format=kind)
            return
        for member in _members(packed, archive):
            yield from _unpacked(member, most_bytes, depth + 1)


def _members(packed: Document, archive: zipfile.ZipFile) -> Iterator[Document]:
    if "word/document.xml" in archive.namelist():
        raise unread_format(packed.name, "a Word document")
    members = [member for member in archive.infolist() if not member.is_dir()]
    members = sorted((m for m in members if holds_data(Path(m.filename))), key=lambda m: m.filename) or members[:2]
    if not members or (len(members) > 1 and not holds_data(Path(members[0].filename))):
        raise InputError(f"{packed.name}: the archive has no data files. Check the export.")
    for member, own in zip(members, meter_names([member.filename for member in members]), strict=True):
        if member.flag_bits & 1 or member.compress_type not in (0, 8, 12, 14):
            raise InputError(f"{packed.name} is encrypted, or packed by an unusual method. Unpack it first.")
        meter, keys = packed.meter if len(members) == 1 else own, packed.keys | _folder_keys(member.filename)
        yield Document(f"{packed.name}/{member.filename}", meter, "text", partial(archive.open, member), None, keys)


def _refuse_inflation(document: Document, most_bytes: int) -> None:
    """Only delimited text is sure to be read piece by piece. An archive's own word on sizes is not trusted."""
    size = 0
    with document.open() as file:
        while piece := file.read(1 << 20):
            if (size := size + len(piece)) > most_bytes:
                raise InputError(
                    f"{document.name} inflates to over {most_bytes >> 20:,} MB, which is too large to unpack in "
                    "memory. Unpack it first."
                )


def meter_names(paths: Sequence[str]) -> list[str]:
    """Each file's name without suffixes; with as many of its folders as it takes to tell them all apart."""
    parts = [(*PurePosixPath(path).parent.parts, stem(PurePosixPath(path).name)) for path in paths]
    depth = 1
    while len({path[-depth:] for path in parts}) < len(set(parts)):
        depth += 1
    return [_keyed_meter(path) or "/".join(own[-depth:]) for path, own in zip(paths, parts, strict=True)]


def _folder_keys(path: str) -> dict[str, str]:
    """Hive's partitions: a folder such as date=2024-01-08 stands for a column of every file below it."""
    pairs = (folder.split("=", 1) for folder in path.split("/")[:-1] if "=" in folder)
    return {unquote(key): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "") for key, value in pairs}


def _keyed_meter(path: str) -> str:
    """The value of the key that best names a meter; of equally good ones, the innermost."""
    keys = [(plain(key), value) for key, value in reversed(_folder_keys(path).items())]
    return next((value for spelled in METER for key, value in keys if spelled(key) and not NOT_METER(key)), "")
