"""What was read, and what was assumed, repaired or set aside on the way."""

from itertools import islice

from loadmesh.labels import Labels
from loadmesh.readings.load import Load
from loadmesh.report.blocks import SAVED_ROWS, SHOWN_ROWS, Block, Column, Figure, Figures, Section, Table

_EFFECTS = {"warning": "Warning", "excluded": "Set aside", "repaired": "Repaired", "assumed": "Assumed"}


def quality_section(labels: Labels, load: Load | None) -> Section | None:
    blocks: list[Block] = []
    if load:
        read = load.inspection
        figures = [
            Figure(f"{read.meters:,}", "meters read"),
            Figure(f"{len(labels.meter_ids):,}", "clustered"),
            Figure(f"{len(labels.excluded):,}", "set aside"),
            Figure(f"{read.readings:,}", "readings"),
            Figure(f"{read.interval_minutes} min", "interval"),
        ]
        findings = sorted(read.findings, key=lambda finding: list(_EFFECTS).index(finding.effect))
        columns = [
            Column("Effect", "text", [_EFFECTS[finding.effect] for finding in findings]),
            Column("Finding", "text", [finding.message for finding in findings]),
        ]
        blocks += [Figures(figures), Table("Findings", "", columns)]
    if labels.excluded:
        meters, reasons = zip(*islice(labels.excluded.items(), SAVED_ROWS), strict=True)
        columns = [Column("Id", "text", meters), Column("Reason", "text", reasons)]
        blocks.append(
            Table("Set aside", "excluded.csv lists every one.", columns, "full", SHOWN_ROWS, len(labels.excluded))
        )
    lead = "Everything that was assumed, repaired or set aside before clustering."
    return Section("quality", "Data quality", "Data quality", lead, blocks) if blocks else None
