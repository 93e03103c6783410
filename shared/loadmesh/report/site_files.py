"""The files that a site gets with each model."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from loadmesh.analysis.labels import Labels
from loadmesh.files import replacing, write_text
from loadmesh.model.run_summary import RunSummary
from loadmesh.model.saving import save_model
from loadmesh.readings.load import Load
from loadmesh.readings.options import ReadOptions
from loadmesh.report.own.attributes import attributes_section
from loadmesh.report.page.blocks import Note
from loadmesh.report.site import site_report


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
    """Each file is replaced atomically, and model.json last."""
    section = attributes_section(labels, attributes, reading)
    report = site_report(site, labels, load, summary, section)
    labels.save(folder / "labels.csv")
    labels.save_excluded(folder / "excluded.csv")
    with replacing(folder / "features.parquet") as file:
        pq.write_table(_features(labels), file, use_dictionary=False)
    write_text(folder / "report.html", report)
    save_model(labels.model, folder / "model.json")
    notes = [block for block in section.blocks if isinstance(block, Note)] if section else []
    return Written(report, [f"{note.title}: {note.text}" for note in notes if note.tone == "caution"])


def _features(labels: Labels) -> pa.Table:
    """Made from buffers: `pa.array` imports pandas where that is installed, which takes longer than clustering."""

    def array(kind: pa.DataType, *buffers: Any) -> pa.Array:
        return pa.Array.from_buffers(kind, len(labels.segments), [None, *map(pa.py_buffer, buffers)])

    columns = {}
    for name, texts in labels.keys().items():
        cells = [text.encode(errors="replace") for text in texts]
        columns[name] = array(pa.string(), np.cumsum([0, *map(len, cells)], dtype=np.int32), b"".join(cells))
    for i, values in enumerate(np.ascontiguousarray(labels.features.T, np.float64)):
        columns[f"f{i}"] = array(pa.float64(), values)
    return pa.Table.from_arrays(list(columns.values()), names=list(columns))
