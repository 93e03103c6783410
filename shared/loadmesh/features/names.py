"""Plain names for segments, from their curves."""

from collections.abc import Sequence

from loadmesh.arrays import Floats
from loadmesh.features.profiles import mean_day


def name_segments(curves: Sequence[Floats]) -> list[str]:
    """One name for each curve of 48 normalised hours, no two alike."""
    names = [f"Peak at {mean_day(curve).argmax():02d}:00" for curve in curves]
    return [name if names.count(name) == 1 else f"{name} ({i})" for i, name in enumerate(names)]
