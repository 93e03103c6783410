"""A site's load with its labels, which bills and targets both start from."""

from typing import Any

from loadmesh.analysis.labels import Labels, label_load
from loadmesh.errors import InputError, option
from loadmesh.model.record import Model
from loadmesh.readings.load import Intervals, Load
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.reader import read_lean


def labelled(model: Model, data: Any, reading: ReadOptions, keep_intervals: Intervals) -> tuple[Load, Labels]:
    if model.points != "customers":
        kind = "meter-days" if model.points == "days" else "the rows of a table"
        raise InputError(f"The model has segments of {kind}. Give one that was made from customers' readings.")
    is_raw = model.settings.features.profile == "raw"
    load = data if isinstance(data, Load) else read_lean(data, reading, keep_intervals=keep_intervals or is_raw)
    lacks_intervals = load.intervals is None and load.inspection.interval_minutes < 60
    if load.metered is None if keep_intervals == "metered" else keep_intervals and lacks_intervals:
        raise InputError(
            f"This Load has only means. Give the data, or read it with {option('keep_intervals', keep_intervals)}."
        )
    shaped = read_lean(data, reading, keep_intervals=True) if is_raw and lacks_intervals and load is not data else load
    return load, label_load(model, shaped)
