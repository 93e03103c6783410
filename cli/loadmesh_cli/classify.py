"""`loadmesh classify`: label customers with a saved model."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from loadmesh.errors import InputError
from loadmesh_cli import run_options as flags
from loadmesh_cli.reading_options import with_reading_options
from loadmesh_cli.terminal import say

if TYPE_CHECKING:
    from loadmesh.readings.options import ReadOptions


@with_reading_options
def classify(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A model.json. A joined site needs its own copy.")],
    data: flags.Data,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The CSV file to write.")],
    *,
    reading: "ReadOptions",
) -> None:
    """Label customers, meter-days or the rows of a table with a saved model."""
    from loadmesh.model import Model
    from loadmesh.readings.sources import files, is_database

    inputs = [model, *(file for source in data if not is_database(source) for file in files(source))]
    if out.is_dir() or out.resolve() in map(Path.resolve, inputs):
        raise InputError(f"--out {out} is a folder or one of the inputs. Name a new file.")
    labels = Model.load(model).classify(data, options=reading)
    reasons = out.with_name(f"{out.stem}.excluded.csv")
    labels.save(out)
    say(f"Labelled {len(labels.meter_ids):,} {'customers' if labels.days is None else 'days'} in {out}")
    if aside := labels.set_aside():
        labels.save_excluded(reasons)
        say(f"Set aside {aside}; the reasons are in {reasons}")
    elif reasons.exists():
        labels.save_excluded(reasons)  # an earlier run's reasons would contradict these labels
