"""A command's one output file must never take the place of its input, nor pass for another format."""

from collections.abc import Sequence
from pathlib import Path

from loadmesh.errors import InputError

_OTHER_FORMATS = (
    ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".feather", ".arrow", ".json", ".jsonl", ".xml",
    ".html", ".pdf", ".tsv", ".db", ".sqlite", ".gz", ".bz2", ".zst", ".zip",
)  # fmt: skip


def check_output_file(out: Path, data: Sequence[str], *others: Path | None) -> None:
    from loadmesh.readings.sources.paths import files, is_database

    inputs = [*filter(None, others), *(file for source in data if not is_database(source) for file in files(source))]
    if out.is_dir() or out.resolve() in map(Path.resolve, inputs):
        raise InputError(f"--out {out} is a folder or one of the inputs. Name a new file.")


def check_csv_name(out: Path) -> None:
    if out.suffix.lower() in _OTHER_FORMATS:
        name = out.with_suffix("").with_suffix(".csv")
        raise InputError(f"--out {out}: the file is written as CSV, not as {out.suffix}. Give --out {name}.")


def check_csv_and_reasons(out: Path, data: list[str], model: Path) -> Path:
    """Returns the file beside `out` that is to say why meters were set aside."""
    check_output_file(out, data, model)
    check_csv_name(out)
    check_output_file(reasons := out.with_name(f"{out.stem}.excluded.csv"), data, model)
    return reasons
