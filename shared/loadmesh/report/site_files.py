"""The files that a site gets with each model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from loadmesh.analysis.labels import Labels
from loadmesh.files import replacing, replacing_all, write_text
from loadmesh.model.run_summary import RunSummary
from loadmesh.model.saving import save_model
from loadmesh.readings.load import Load
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.spreadsheet import write_csv
from loadmesh.report.own.attributes import attributes_section
from loadmesh.report.page.blocks import Note
from loadmesh.report.site import site_report

SITE_FILES = ("labels.csv", "labels.parquet", "excluded.csv", "features.parquet", "report.html", "model.json")


class Written(NamedTuple):
    report: str
    # Why the attributes could not be used.
    cautions: list[str]


def write_site_files(
    folder: Path,
    site: str,
    labels: Labels,
    load: Load | None,
    summary: RunSummary,
    attributes: Path | None = None,
    reading: ReadOptions | None = None,
) -> Written:
    """All are written aside first, so that a full disk leaves the last version's files whole."""
    section = attributes_section(labels, attributes, reading)
    report = site_report(site, labels, load, summary, section)
    features = {f"f{i}": values for i, values in enumerate(np.ascontiguousarray(labels.features.T, np.float64))}
    with replacing_all(folder) as aside:
        write_csv(aside / "labels.csv", columns := labels.columns())
        write_parquet(aside / "labels.parquet", columns)
        labels.save_excluded(aside / "excluded.csv")
        write_parquet(aside / "features.parquet", labels.keys() | features)
        write_text(aside / "report.html", report)
        save_model(labels.model, aside / "model.json")
    notes = [block for block in section.blocks if isinstance(block, Note)] if section else []
    return Written(report, [f"{note.title}: {note.text}" for note in notes if note.tone == "caution"])


def write_parquet(path: Path, columns: Mapping[str, Any]) -> None:
    table = pa.Table.from_arrays([_array(column) for column in columns.values()], names=list(columns))
    with replacing(path) as file:
        pq.write_table(table, file, use_dictionary=["segment_name"])


def _array(column: Any) -> pa.Array:
    """Made from buffers: `pa.array` imports pandas where that is installed, which takes longer than clustering."""

    def array(kind: pa.DataType, present: Any, *buffers: Any) -> pa.Array:
        return pa.Array.from_buffers(kind, len(column), [present, *map(pa.py_buffer, buffers)])

    if isinstance(column, np.ndarray):
        if column.dtype.kind == "M":
            return array(pa.date32(), None, column.astype(np.int32))
        return array(pa.from_numpy_dtype(column.dtype), None, np.ascontiguousarray(column))
    if isinstance(column[0], str):
        cells = [text.encode(errors="replace") for text in column]
        return array(pa.string(), None, np.cumsum([0, *map(len, cells)], dtype=np.int32), b"".join(cells))
    present = pa.py_buffer(np.packbits([cell is not None for cell in column], bitorder="little"))
    return array(pa.int64(), present, np.array([cell or 0 for cell in column], np.int64))
