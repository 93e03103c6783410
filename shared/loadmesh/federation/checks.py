"""Catching a site whose clock or unit is wrong. Its shapes would pass for a new kind of customer."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError, option
from loadmesh.features.basis import Moments
from loadmesh.features.vectors import INDICES

Check = Literal["clock", "unit", "distance"]

_LEAST_HOURS = 2
_CLOCK_GAIN = 3
_UNIT_RATIO = 100
_RIDGE = 0.02
_OTHER_SITES = "at the other sites"


class Outline(NamedTuple):
    """Sums over a set of customers."""

    moments: Moments
    log_energy: float


def stop(check: Check, cause: str, fix: str) -> InputError:
    return InputError(
        f"{cause} {fix} If the data is right as it is, confirm with {option('confirm', check)}.", code=check
    )


def check_unit(log_energy: float, others: float, confirmed: Collection[Check], where: str = _OTHER_SITES) -> None:
    """Both are means of the logarithm of daily kWh."""
    if "unit" not in confirmed and abs(log_energy - others) >= np.log(_UNIT_RATIO):
        raise stop(
            "unit",
            f"A typical customer here uses {np.exp(log_energy):,.4g} kWh a day, against {np.exp(others):,.4g} "
            f"{where}, so the unit looks wrong.",
            f"Set it with {option('unit', 'wh' if log_energy > others else None)}, or whichever unit is right.",
        )


def check_clock(
    distance: Callable[[int], float], noise: float, confirmed: Collection[Check], where: str = _OTHER_SITES
) -> None:
    """`distance(hours)` is how far the site is from the others once its clock reads that much later."""
    if "clock" in confirmed or (unrotated := distance(0)) <= noise:
        return
    least, hours = min((distance(hours), hours) for hours in range(-11, 13))
    if abs(hours) >= _LEAST_HOURS and least * _CLOCK_GAIN <= unrotated:
        raise stop(
            "clock",
            f"The days here match those {where} far better {abs(hours)} hours "
            f"{'later' if hours > 0 else 'earlier'} (distance {least:.2f} against {unrotated:.2f}), so the clock "
            "looks wrong.",
            f"Export the stamps on the customers' local clock, or with their UTC offset and set {option('timezone')}.",
        )


def check_against(site: Outline, others: Outline, confirmed: Collection[Check], where: str = _OTHER_SITES) -> None:
    """Both checks, from sums alone."""
    own, rest = site.moments, others.moments
    check_unit(site.log_energy / own.customers, others.log_energy / rest.customers, confirmed, where)
    width = len(own.sums) - INDICES
    own_covariance, covariance = own.covariance[:width, :width], rest.covariance[:width, :width]
    variance = max(np.trace(covariance), 1e-4)

    def rotation(hours: int) -> Ints:
        return np.roll(np.arange(width).reshape(-1, 24), hours, axis=1).ravel()

    def gap(hours: int) -> Floats:
        return own.mean[rotation(hours)] - rest.mean[:width]

    # Three standard errors of the difference of the means, were all customers drawn alike.
    noise = 3 * np.sqrt(variance * (1 / own.customers + 1 / rest.customers))
    check_clock(lambda hours: float(np.linalg.norm(gap(hours))), noise, confirmed, where)

    # With another mix of customers the means differ on any clock, but the shapes still lie among the others'.
    precision = np.linalg.inv(covariance + _RIDGE * variance / width * np.eye(width))

    def mahalanobis(hours: int) -> float:
        spread = own_covariance[np.ix_(rotation(hours), rotation(hours))] + np.outer(gap(hours), gap(hours))
        return float(np.sqrt(max(np.vdot(precision, spread), 0)))

    check_clock(mahalanobis, np.sqrt(width), confirmed, where)
