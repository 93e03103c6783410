"""Meters that are set aside before their load is built, and when their faults stop the read."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from loadmesh.errors import InputError
from loadmesh.readings.grid.reduced import Reduced
from loadmesh.readings.grid.slabs import CROWD, FEW, STORED
from loadmesh.readings.options import naming


class SetAside(NamedTuple):
    reasons: dict[str, str]
    # How many of them are customers' meters.
    meters: int


def set_aside(reduced: Reduced, name: str) -> SetAside:
    grid, notes = reduced.grid, reduced.notes
    waiting = np.bincount(np.concatenate(grid.waiting)[:, 0].astype(np.int64), minlength=len(grid.tallies))
    readings = grid.by_meter(grid.tallies[:, STORED] + waiting)
    every = [own for fault in notes.faults if (own := fault.within(*grid.window) if grid.window else fault).meters]
    blamed = {meter for fault in every for meter in fault.meters}
    if blamed and 2 * len(blamed) > len(blamed.union(compress(grid.meters, readings))):
        raise InputError(every[0].message)
    # So few readings never cover a day. A crowd of such ids would take far more memory than the real meters.
    is_scant = (readings > 0) & (readings < FEW)
    is_scant &= is_scant.sum() > CROWD
    if is_scant.any() and readings.max() < FEW:
        raise InputError(
            f"{name}: none of its {len(readings):,} ids has {FEW} readings. If they number the rows, name the "
            f"meters' column with {naming('meter')}."
        )
    grid.store_waiting(~is_scant[grid.meter_of])
    scant = sorted(compress(grid.meters, is_scant))
    notes.add("scant_ids", len(scant), scant[:6])
    reasons = dict.fromkeys(scant, f"too little coverage: under {FEW} readings")
    # An unreadable row is only a gap.
    faults = [fault for fault in every if fault.name != "bad_rows"]
    unfit = {meter for fault in faults for meter in fault.meters}
    notes.add("contradictory", len(unfit), [fault.message for fault in faults[:1]])
    reasons |= dict.fromkeys(unfit, "contradictory rows")
    return SetAside(reasons, len(reasons))
