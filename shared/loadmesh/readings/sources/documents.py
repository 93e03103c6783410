"""Opening a file: unpacking it, and telling its format from its first bytes."""

import csv
import io
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Literal

import pyarrow as pa

from loadmesh.errors import InputError, option
from loadmesh.readings.sources.paths import holds_data, stem
from loadmesh.readings.vocabulary import METER, plain

Format = Literal["text", "parquet", "workbook", "xml", "sqlite"]
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_DEEPEST_PACKING = 3


@dataclass(frozen=True)
class Document:
    """An unpacked file. `meter` is its id if it holds none; `path` is set if it lies on disk as it is."""

    name: str
    meter: str
    format: Format
    open: Callable[[], IO[bytes]]
    path: Path | None = None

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
    return _unpacked(str(path), meter, lambda: path.open("rb"), path, 0)


def _unpacked(
    name: str, meter: str, opener: Callable[[], IO[bytes]], path: Path | None, depth: int
) -> Iterator[Document]:
    with opener() as file:
        start = file.read(512)
    if depth > _DEEPEST_PACKING:
        raise InputError(f"{name} is packed more than {_DEEPEST_PACKING} times over. Unpack it first.")
    if start.startswith((b"\x1f\x8b", b"BZh9", b"\x28\xb5\x2f\xfd")):
        codec = {0x1F: "gzip", 0x42: "bz2", 0x28: "zstd"}[start[0]]
        yield from _unpacked(
            name, meter, lambda: io.BufferedReader(pa.CompressedInputStream(opener(), codec)), None, depth + 1
        )
    elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        with (
            opener() as file,
            zipfile.ZipFile(file if file.seekable() else io.BytesIO(file.read())) as archive,
        ):
            if _WORKBOOK_PARTS & set(archive.namelist()):
                yield Document(name, meter, "workbook", opener, path)
                return
            members = [member for member in archive.infolist() if not member.is_dir()]
            members = (
                sorted((m for m in members if holds_data(Path(m.filename))), key=lambda m: m.filename) or members[:2]
            )
            if not members or (len(members) > 1 and not holds_data(Path(members[0].filename))):
                raise InputError(f"{name}: the archive has no data files. Check the export.")
            for member, own in zip(members, meter_names([member.filename for member in members]), strict=True):
                if member.flag_bits & 1 or member.compress_type not in (0, 8, 12, 14):
                    raise InputError(f"{name} is encrypted, or packed by an unusual method. Unpack it first.")
                inner = partial(archive.open, member)
                own = meter if len(members) == 1 else own
                yield from _unpacked(f"{name}/{member.filename}", own, inner, None, depth + 1)
    else:
        yield Document(name, meter, _format(start, name), opener, path)


def _format(start: bytes, name: str) -> Format:
    if start.startswith(b"PAR1"):
        return "parquet"
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        return "workbook"
    if start.startswith(b"SQLite format 3"):
        return "sqlite"
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if text.startswith((b"{", b"[{", b"[\n", b"%PDF")) or (start and name.lower().endswith((".parquet", ".xlsx"))):
        raise InputError(f"{name} is not CSV, Parquet, a workbook, NEM12 or Green Button. Export it as one of those.")
    return "xml" if text.startswith(b"<") else "text"


def meter_names(paths: Sequence[str]) -> list[str]:
    """Each file's name without suffixes; with as many of its folders as it takes to tell them all apart."""
    parts = [(*PurePosixPath(path).parent.parts, stem(PurePosixPath(path).name)) for path in paths]
    # A folder such as meter_id=17 names the meter of every file in it.
    keyed = [next((part.partition("=")[2] for part in path[:-1] if _is_meter_key(part)), "") for path in parts]
    depth = 1
    while len({path[-depth:] for path in parts}) < len(set(parts)):
        depth += 1
    return [key or "/".join(path[-depth:]) for key, path in zip(keyed, parts, strict=True)]


def _is_meter_key(folder: str) -> bool:
    key, is_pair, _ = folder.partition("=")
    return bool(is_pair) and any(spelled(plain(key)) for spelled in METER)
