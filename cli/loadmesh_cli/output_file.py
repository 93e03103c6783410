"""A command's one output file must never take the place of its input."""

from collections.abc import Sequence
from pathlib import Path

from loadmesh.errors import InputError


def check_output_file(out: Path, data: Sequence[str], *others: Path | None) -> None:
    from loadmesh.readings.sources import files, is_database

    inputs = [*filter(None, others), *(file for source in data if not is_database(source) for file in files(source))]
    if out.is_dir() or out.resolve() in map(Path.resolve, inputs):
        raise InputError(f"--out {out} is a folder or one of the inputs. Name a new file.")
