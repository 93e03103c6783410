"""A file's format, told from its first bytes. What cannot be read is refused by its own name."""

import re
from typing import Literal

from loadmesh.errors import InputError

Format = Literal["text", "parquet", "workbook", "xml", "sqlite", "edifact"]
_BINARY: dict[bytes, Format] = {b"PAR1": "parquet", b"\xd0\xcf\x11\xe0": "workbook", b"SQLite format 3": "sqlite"}
_ARCHIVES = {
    rb"7z\xbc\xaf": "7-Zip",
    rb"Rar!": "RAR",
    rb"\xfd7zXZ": "xz",
    rb"\x04\x22M\x18": "LZ4",
    rb".{257}ustar": "tar",
}
_OTHER_BINARY = {
    rb"%PDF": "a PDF document",
    rb"ARROW1|FEA1": "an Arrow or Feather file",
    rb"ORC[\x00-\x1f]": "an ORC file",
    rb"Obj\x01": "an Avro file",
    rb"\x89HDF|CDF[\x01\x02\x05]": "an HDF5 or NetCDF file",
    rb"MATLAB \d": "a MATLAB file",
    rb"\x93NUMPY": "a NumPy array",
    rb"\x80[\x02-\x05]": "a Python pickle",
    rb"RD[XA][23]\n|X\n\0\0\0": "an R data file",
    rb"<stata_dta>": "a Stata file",
    rb"\$FL[23]": "an SPSS file",
    rb".{4}Standard (Jet|ACE) DB": "an Access database",
    rb".{8}DUCK[^ -~]|.{8}DUCK.\0": "a DuckDB database",
    rb"PGDMP": "a PostgreSQL dump",
    rb"\x89PNG|\xff\xd8\xff|GIF8[79]a": "a picture",
}
_OTHER_TEXT = {
    rb"\{\\rtf": "an RTF document",
    rb'\{\s*"|\[\s*[\[{]|[\[{]\s*\n': "JSON",
    rb"(?=<)(?!.*<Workbook).*<(?i:!doctype html|html|table)\b": "an HTML page",
    rb"ISA\W\d\d\W": "an ANSI X12 message, such as an 867",
    rb'"?MEPMD0\d': "a CMEP file",
    rb"ZH[VD]\|": "a British data flow, such as a D0036",
}


def format_of(start: bytes, name: str) -> Format:
    for signature, known in _BINARY.items():
        if start.startswith(signature):
            return known
    text = start.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if re.match(rb"UNA\W{6}|UN[BH]\+", text):
        return "edifact"
    if archive := _named(_ARCHIVES, start):
        raise InputError(f"{name} is packed with {archive}. Unpack it, or pack it as zip, gzip, bzip2 or zstd.")
    if other := _named(_OTHER_BINARY, start) or _named(_OTHER_TEXT, text):
        raise unread_format(name, other)
    if start and name.lower().endswith((".parquet", ".xlsx")):
        raise InputError(f"{name} is not the Parquet file or workbook that its name says. Export it again.")
    return "xml" if text.startswith(b"<") else "text"


def _named(signatures: dict[bytes, str], start: bytes) -> str:
    return next((name for pattern, name in signatures.items() if re.match(pattern, start, re.DOTALL)), "")


def unread_format(name: str, kind: str) -> InputError:
    return InputError(
        f"{name} is {kind}, which cannot be read. Export it as CSV, Parquet, a workbook, NEM12, MSCONS or Green Button."
    )
