"""A site's load with its labels, which bills and targets both start from."""

from typing import Any

from loadmesh.analysis.labels import Labels, label_load
from loadmesh.errors import InputError, option
from loadmesh.model.record import Model
from loadmesh.readings.load import Load
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.reader import read


def labelled(model: Model, data: Any, reading: ReadOptions, keep_intervals: bool) -> tuple[Load, Labels]:
    if model.points != "customers":
        kind = "meter-days" if model.points == "days" else "the rows of a table"
        raise InputError(f"The model has segments of {kind}. Give one that was made from customers' readings.")
    keep_intervals |= model.settings.features.profile == "raw"
    load = data if isinstance(data, Load) else read(data, reading, keep_intervals=keep_intervals)
    if keep_intervals and load.intervals is None and load.inspection.interval_minutes < 60:
        raise InputError(
            f"This Load has hours only. Give the data itself, or read it with {option('keep_intervals', True)}."
        )
    return load, label_load(model, load)
