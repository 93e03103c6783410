"""`loadmesh inspect`: what was read, assumed, repaired and set aside."""

from typing import TYPE_CHECKING, Annotated

import typer

from loadmesh_cli.options.reading_options import with_reading_options

if TYPE_CHECKING:
    from loadmesh.readings.load import Load
    from loadmesh.readings.options import ReadOptions

_EXCLUDED_SHOWN = 10


@with_reading_options
def inspect(
    data: Annotated[list[str], typer.Argument(metavar="DATA", help="A file, folder, glob or database URL.")],
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    *,
    reading: "ReadOptions",
) -> None:
    """Show what was read, assumed, repaired and set aside."""
    from loadmesh.readings.reader import read_lean

    load = read_lean(data, reading)
    typer.echo(_as_json(load) if json else _as_text(load))


def _as_json(load: "Load") -> str:
    import json

    return json.dumps(
        {**load.inspection.model_dump(mode="json", exclude={"source_bytes"}), "excluded": load.excluded}, indent=2
    )


def _as_text(load: "Load") -> str:
    import shutil
    import textwrap

    seen = load.inspection
    rows = [
        ("Meters", f"{seen.meters:,}, of which {seen.usable_meters:,} usable"),
        ("Readings", f"{seen.readings:,}, every {seen.interval_minutes} minutes"),
        (
            "Period",
            f"{seen.first:%Y-%m-%d %H:%M} to {seen.last:%Y-%m-%d %H:%M} (interval starts, local clock)",
        ),
        ("Imported", f"{seen.total_kwh:,.3f} kWh"),
        ("Exported", f"{seen.export_kwh:,.3f} kWh"),
        ("", ""),
        *((finding.effect.capitalize(), finding.message) for finding in seen.findings),
    ]
    for place, (meter, reason) in enumerate(list(load.excluded.items())[:_EXCLUDED_SHOWN]):
        rows.append(("" if place else "Not used", f"{meter}: {reason}"))
    if len(load.excluded) > _EXCLUDED_SHOWN:
        rows.append(("", f"and {len(load.excluded) - _EXCLUDED_SHOWN:,} more; --json lists them all"))
    width = max(60, shutil.get_terminal_size().columns)
    lines = (
        textwrap.fill(
            _printable(text),
            width,
            initial_indent=f"{label:10}",
            subsequent_indent=" " * 10,
            break_on_hyphens=False,
        )
        for label, text in rows
    )
    return "\n".join(lines).rstrip()


def _printable(text: str) -> str:
    """Ids and headers come from the file, and must not reach the terminal as control codes."""
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in text)
