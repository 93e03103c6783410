"""What a DATA argument points at: a file, a folder, a glob or a database URL."""

import glob
import hashlib
import os
import re
from contextlib import suppress
from pathlib import Path

from loadmesh.errors import InputError

SUFFIXES = (
    ".csv", ".tsv", ".txt", ".dat", ".parquet", ".pq", ".xlsx", ".xlsm", ".xls", ".ods", ".xml", ".nem12",
    ".edi", ".mscons",
)  # fmt: skip
PACKED = (".gz", ".bz2", ".zst", ".zip")
_ASIDE = (".", "_", "~$")
_SYSTEM_FOLDER = "lost+found"
_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]+://")
_NOTES = re.compile(r"(readme|licen[cs]e|notes?|changelog)([._ -]|$)", re.IGNORECASE)


def is_database(data: str) -> bool:
    return _URL.match(data) is not None


def redacted(data: str) -> str:
    """`data` without its password. Greedy, since people leave `@`, `/` and `?` in passwords unescaped."""
    data = re.sub(r"(password|pwd)\s*=.*", r"\1=***", data, flags=re.IGNORECASE | re.DOTALL)
    return re.sub(r"(://[^:/]*):.*@", r"\1:***@", data, flags=re.DOTALL)


def site_name(data: str) -> str:
    """The name of the file without its suffixes, of the folder, of a glob's folder, or of the database."""
    if is_database(data):
        return stem(redacted(data).split("?")[0].rstrip("/").rpartition("/")[2].rpartition("@")[2])
    path = Path(data).expanduser()
    while _is_glob(path):
        path = path.parent
    return path.resolve().name if path.is_dir() else stem(path.name)


def stem(name: str) -> str:
    """`north.2024.csv.gz` gives `north.2024`."""
    path = Path(name)
    while path.suffix.lower() in (*SUFFIXES, *PACKED, ".db", ".sqlite", ".sqlite3"):
        path = Path(path.stem)
    return path.name


def holds_data(relative: Path) -> bool:
    """Whether a file found in a folder or an archive is to be read. Lock files and job markers are not."""
    return relative.suffix.lower() in SUFFIXES + PACKED and not _is_aside(relative)


def _is_aside(relative: Path) -> bool:
    return any(part.startswith(_ASIDE) for part in relative.parts) or bool(_NOTES.match(relative.name))


def files(data: str) -> list[Path]:
    """The files that `data` names, sorted."""
    path = Path(data).expanduser()
    if not data:
        raise InputError("The path of the data is empty. Give a file, a folder, a glob or a database URL.")
    if _is_glob(path):
        matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207 - may be absolute
        found = [file for match in matches for file in _below(match) if file != match or _is_wanted(match, path)]
        if not found:
            raise InputError(f"{data}: no file matches this pattern. Check the path.")
        return sorted(set(found))
    if not path.exists():
        raise InputError(f"{redacted(data)}: no such file or folder. Check the path.")
    if found := _below(path):
        return found
    raise InputError(f"{data}: the folder has no data files. Their names must end in {', '.join(SUFFIXES + PACKED)}.")


def passed_over(data: str) -> list[Path]:
    """A folder's visible files that `files` leaves out for their ending."""
    folder = Path(data).expanduser()
    return [file for file in _walk(folder) if not holds_data(Path(file.name))] if folder.is_dir() else []


def fingerprint(data: str) -> str | None:
    """Changes when a file is added, removed or written. None for a database, which gives no such sign."""
    if is_database(data):
        return None
    return hashlib.sha256("\n".join(map(file_state, files(data))).encode(errors="surrogateescape")).hexdigest()


def file_state(path: Path) -> str:
    # The change time catches a copy that keeps the size and restores the modification time.
    status = path.stat()
    state = f"{path.resolve()} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    # SQLite's latest commits may be in its log alone. Readers leave an empty one behind.
    with suppress(OSError):
        if (log := Path(f"{path.resolve()}-wal").stat()).st_size:
            state += f" {log.st_size} {log.st_mtime_ns}"
    return state


def _is_glob(path: Path) -> bool:
    return any(mark in str(path) for mark in "*?[") and not path.exists()


def _is_wanted(match: Path, pattern: Path) -> bool:
    """A pattern that spells out its ending takes any file; a bare `*` takes what a folder would."""
    return holds_data(Path(match.name)) or not (pattern.name.endswith("*") or match.name.startswith("~$"))


def _below(path: Path) -> list[Path]:
    return [file for file in _walk(path) if holds_data(Path(file.name))] if path.is_dir() else [path]


def _walk(top: Path) -> list[Path]:
    """The visible files at any depth, sorted. What cannot be reached is an error, as readings would go missing."""

    def refuse(error: OSError) -> None:
        raise InputError(f"{error.filename}: {error.strerror}. Make it readable, or move it out of {top}.")

    if top.name == _SYSTEM_FOLDER:
        return []
    found, seen = [], set()
    for folder, below, names in os.walk(top, onerror=refuse, followlinks=True):
        # A link to a folder above would bring in whatever lies beside the data, such as another site's.
        if (real := Path(folder).resolve()) in seen or real in top.resolve().parents:
            below.clear()
            continue
        seen.add(real)
        below[:] = sorted(name for name in below if not name.startswith(_ASIDE) and name != _SYSTEM_FOLDER)
        found += [Path(folder, name) for name in names if not _is_aside(Path(name))]
    for file in found:
        if (holds_data(Path(file.name)) and not file.is_file()) or not file.exists():
            raise InputError(f"{file} is a broken link, or no ordinary file. Mend it, or move it out of {top}.")
    return sorted(found)
