"""Erasing a customer from all that a node holds, and keeping it out while its readings are still in the files."""

import csv
import fcntl
import hmac
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from loadmesh.analysis.kept import Kept
from loadmesh.files import replacing, write_text
from loadmesh.readings.spreadsheet import as_text, write_csv
from loadmesh.stored import Versioned


class Erased(Versioned):
    """Salted hashes, by which an id can be recognised but not read."""

    salt: str = ""
    marks: frozenset[str] = frozenset()

    @classmethod
    def read(cls, state: Path) -> "Erased":
        path = state / "erased.json"
        return cls.parse(path.read_bytes(), path, "Restore it from a backup.") if path.exists() else cls()

    def mark(self, meter: str) -> str:
        return hmac.digest(self.salt.encode(), meter.encode(errors="replace"), "sha256").hex()

    def has(self, meter: str) -> bool:
        return self.mark(meter) in self.marks


@contextmanager
def customers_locked(state: Path) -> Iterator[None]:
    """Held by the node while it works on its customers, and by an erasure."""
    with (state / "customers.lock").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def erase(state: Path, results: Path, meters: Collection[str]) -> set[str]:
    """Returns the meters that were found. Reports are deleted, and the node writes them again."""
    found: set[str] = set()

    def others(ids: list[str], spelt: dict[str, str]) -> np.ndarray:
        found.update(spelt[cell] for cell in spelt.keys() & ids)
        return np.array([cell not in spelt for cell in ids], bool)

    import pyarrow.parquet as pq

    plain, guarded = {meter: meter for meter in meters}, {as_text(meter): meter for meter in meters}
    with customers_locked(state):
        erased = Erased.read(state)
        erased = erased.model_copy(update={"salt": erased.salt or secrets.token_hex(16)})
        erased = erased.model_copy(update={"marks": erased.marks | set(map(erased.mark, meters))})
        write_text(state / "erased.json", erased.model_dump_json(), private=True)
        for folder in (state / "readings", results / "draft", results / ".next"):
            shutil.rmtree(folder, ignore_errors=True)
        for path in (results / "report.html", *state.rglob(".*.partial")):
            path.unlink(missing_ok=True)
        for path in (*state.glob("labels/*.npz"), *state.glob("steady/*.npz")):
            kept = Kept.read(path)
            kept.only(others(kept.meter_ids, plain)).write(path) if kept else path.unlink()
        tables = results / "labels.parquet", results / "features.parquet", *state.glob("history/*.parquet")
        for path in filter(Path.exists, tables):
            table = pq.read_table(path)
            with replacing(path, private=path.parent.name == "history") as file:
                pq.write_table(table.filter(others(table["meter_id"].to_pylist(), plain)), file)
        for path in filter(Path.exists, (results / "labels.csv", results / "excluded.csv")):
            with path.open(encoding="utf-8", newline="") as lines:
                header, *rows = csv.reader(lines)
            rows = [row for row, stays in zip(rows, others([row[0] for row in rows], guarded), strict=True) if stays]
            write_csv(path, {name: [row[i] for row in rows] for i, name in enumerate(header)})
    return found
