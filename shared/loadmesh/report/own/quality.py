"""What was read, and what was assumed, repaired or set aside on the way."""

from itertools import chain, islice

from loadmesh.analysis.labels import Labels
from loadmesh.readings.load import Load
from loadmesh.report.page.blocks import SAVED_ROWS, SHOWN_ROWS, Block, Column, Figure, Figures, Section, Table

_EFFECTS = {"warning": "Warning", "excluded": "Set aside", "repaired": "Repaired", "assumed": "Assumed"}


def quality_section(labels: Labels, load: Load | None) -> Section | None:
    blocks: list[Block] = []
    if load:
        read = load.inspection
        figures = [
            Figure(f"{read.meters:,}", "meters read"),
            Figure(f"{len(labels.excluded):,}", "meters set aside"),
            *([Figure(f"{len(labels.excluded_days):,}", "days set aside")] if labels.days else []),
            Figure(f"{read.readings:,}", "readings"),
            Figure(f"{read.interval_minutes} min", "interval"),
        ]
        findings = sorted(read.findings, key=lambda finding: list(_EFFECTS).index(finding.effect))
        columns = [
            Column("Effect", "text", [_EFFECTS[finding.effect] for finding in findings]),
            Column("Finding", "text", [finding.message for finding in findings]),
        ]
        blocks += [Figures(figures), Table("Findings", "", columns)]
    elif labels.notes:
        blocks.append(Table("Findings", "", [Column("Finding", "text", labels.notes)]))
    days = ((f"{meter}, {day}", reason) for meter, day, reason in labels.excluded_days)
    if aside := list(islice(chain(labels.excluded.items(), days), SAVED_ROWS)):
        meters, reasons = zip(*aside, strict=True)
        columns = [Column("Id", "text", meters), Column("Reason", "text", reasons)]
        total = len(labels.excluded) + len(labels.excluded_days)
        blocks.append(Table("Set aside", "excluded.csv lists every one.", columns, "full", SHOWN_ROWS, total))
    lead = "Everything that was assumed, repaired or set aside before clustering."
    return Section("quality", "Data quality", "Data quality", lead, blocks) if blocks else None
