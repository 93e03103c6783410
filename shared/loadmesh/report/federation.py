"""The federation's report."""

from html import escape

from loadmesh.model import Model
from loadmesh.run_summary import RunSummary


def federation_report(model: Model, summary: RunSummary) -> str:
    items = "".join(f"<li>{escape(segment.name)}: {segment.customers}</li>" for segment in model.segments)
    return f"<!doctype html><title>Segments</title><ol start=0>{items}</ol>"
