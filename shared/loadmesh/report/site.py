"""A site's own report."""

from pathlib import Path

from loadmesh.labels import Labels
from loadmesh.readings.load import Load
from loadmesh.report.federation import federation_report
from loadmesh.run_summary import RunSummary


def site_report(site: str, labels: Labels, load: Load | None, summary: RunSummary, attributes: Path | None) -> str:
    return federation_report(labels.model, summary)
