"""The files that a site gets with each model."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from loadmesh.files import replacing, write_text
from loadmesh.labels import Labels
from loadmesh.readings.load import Load
from loadmesh.report.site import site_report
from loadmesh.run_summary import RunSummary


def write_site_files(
    folder: Path,
    site: str,
    labels: Labels,
    load: Load | None,
    summary: RunSummary,
    attributes: Path | None = None,
) -> str:
    """Each file is replaced atomically, and model.json last. Returns the report."""
    report = site_report(site, labels, load, summary, attributes)
    labels.save(folder / "labels.csv")
    labels.save_excluded(folder / "excluded.csv")
    features = {f"f{i}": column for i, column in enumerate(labels.features.T)}
    with replacing(folder / "features.parquet") as file:
        pq.write_table(pa.table(labels.keys() | features), file, use_dictionary=False)
    write_text(folder / "report.html", report)
    labels.model.save(folder / "model.json")
    return report
