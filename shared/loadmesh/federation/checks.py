"""Catching a site whose clock or unit is wrong. Its shapes would pass for a new kind of customer."""

from collections.abc import Callable, Collection
from typing import Literal

import numpy as np

from loadmesh.errors import InputError

Check = Literal["clock", "unit", "distance"]

_LEAST_HOURS = 2
_CLOCK_GAIN = 3
_UNIT_RATIO = 100


def stop(check: Check, cause: str, fix: str) -> InputError:
    return InputError(f"{cause} {fix} If the data is right as it is, confirm with --confirm {check}.", code=check)


def check_unit(log_energy: float, others: float, confirmed: Collection[Check]) -> None:
    """Both are means of the logarithm of daily kWh."""
    if "unit" not in confirmed and abs(log_energy - others) >= np.log(_UNIT_RATIO):
        raise stop(
            "unit",
            f"A typical customer here uses {np.exp(log_energy):,.4g} kWh a day, against {np.exp(others):,.4g} at "
            "the other sites, so the unit looks wrong.",
            "Set it with --unit" + (", for example --unit wh." if log_energy > others else "."),
        )


def check_clock(distance: Callable[[int], float], noise: float, confirmed: Collection[Check]) -> None:
    """`distance(hours)` is how far the site is from the others once its clock reads that much later."""
    if "clock" in confirmed or (unrotated := distance(0)) <= noise:
        return
    least, hours = min((distance(hours), hours) for hours in range(-11, 13))
    if abs(hours) >= _LEAST_HOURS and least * _CLOCK_GAIN <= unrotated:
        raise stop(
            "clock",
            f"The days here match the other sites' far better {abs(hours)} hours "
            f"{'later' if hours > 0 else 'earlier'} (distance {least:.2f} against {unrotated:.2f}), so the clock "
            "looks wrong.",
            "Export the stamps on the customers' local clock, or with their UTC offset and set --timezone.",
        )
