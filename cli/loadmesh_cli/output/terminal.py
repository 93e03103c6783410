"""What commands print: progress on stderr, tables on stdout. Names from users are never read as markup."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from loadmesh.model.record import Model
    from loadmesh.model.run_summary import RunSummary

_BARS = "▁▂▃▄▅▆▇█"


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], *, right: Sequence[int] = ()) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for i, header in enumerate(headers):
        table.add_column(header, justify="right" if i in right else "left", overflow="fold")
    for row in rows:
        table.add_row(*("" if cell is None else str(cell) for cell in row))
    Console(markup=False, highlight=False, emoji=False, width=None if sys.stdout.isatty() else 200).print(table)


def print_result(model: "Model", summary: "RunSummary") -> None:
    from loadmesh.model import codes
    from loadmesh.model.flows import daily_flows

    # Days differ in level, so their curves share a scale.
    top = max(segment.curve.max() for segment in model.segments) if model.points == "days" else None
    rows = [
        (
            number,
            segment.name,
            counted_with_error(segment.customers, segment.customers_error),
            f"{segment.customers / max(model.customers, 1):.0%}",
            None if segment.daily_kwh is None else f"{daily_flows(segment).net:,.1f}",
            sparkline(segment.curve[:24].tolist(), top),
        )
        for number, segment in enumerate(model.segments)
    ]
    print()
    counted, curve = ("Days", "0-24 h") if model.points == "days" else ("Customers", "Working day, 0-24 h")
    energy = "Mean kWh/day" if model.points == "days" else "Typical kWh/day"
    headers = ["#", "Segment", counted, "Share", energy, curve][: 4 if model.points == "table" else None]
    print_table(headers, [row[: len(headers)] for row in rows], right=(0, 2, 3, 4))
    print(f"\n{model.choice.note}")
    print(" ".join(_facts(model)))
    if summary.joins:
        brought = {each.brought_by: f", and brought segment {number}" for number, each in enumerate(model.segments)}
        joins = [
            (
                join.site,
                *(_figure(mmd, "in the noise" * join.joined) for mmd in (join.mmd_before, join.mmd_after)),
                "joined" + brought.get(join.site, "") if join.joined else "stopped",
            )
            for join in summary.joins
        ]
        print()
        print_table(["New city", "MMD before", "MMD after", ""], joins, right=(1, 2))
        print()
    for site, code in summary.missing.items():
        print(f"Missing: {site} {codes.reason(code)}.")
    if summary.bytes_sent:
        print(
            f"{len(summary.sites)} sites, {summary.global_sums} global sums, {summary.bytes_sent / 1e6:.2f} MB sent, "
            f"{summary.seconds:.1f} s. No reading left its site."
        )


def counted_with_error(customers: int, error: float) -> str:
    """Two standard deviations, as in the report."""
    return f"{customers:,}" + f" ± {2 * error:,.0f}" * (error >= 0.25)


def _facts(model: "Model") -> Iterator[str]:
    if model.period:
        yield f"Readings of {model.period}."
    yield model.privacy_note
    if (changes := model.changes) and any(map(any, changes.moves)):
        error = f" ± {2 * changes.moved_error:.0%}" * (changes.moved_error > 0)
        yield f"{changes.moved:.0%}{error} of the customers changed segment."
    if changes and changes.refit_advised:
        yield "The customers have drifted from those of the fit: run with --refit."


def _figure(value: float | None, otherwise: str) -> str:
    return otherwise if value is None else f"{value:.2f}"


def sparkline(values: list[float], top: float | None) -> str:
    if not values or "utf" not in (sys.stdout.encoding or "").lower():
        return ""
    low, high = min(0.0, *values), max(values) if top is None else top
    return "".join(_BARS[round((value - low) / (high - low or 1) * (len(_BARS) - 1))] for value in values)
