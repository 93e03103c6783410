"""Catching a site whose clock or unit is wrong. Its shapes would pass for a new kind of customer."""

from collections.abc import Callable, Collection
from typing import Literal, NamedTuple

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.errors import InputError, option
from loadmesh.features.profiles import Profiles
from loadmesh.features.vectors import shapes
from loadmesh.privacy.door import Door

Check = Literal["clock", "unit", "distance", "season"]

LEAST_HOURS = 2
_CLOCK_GAIN = 3
_UNIT_RATIO = 100
_RIDGE = 0.02
_SAMPLE = 20_000
_OTHER_SITES = "at the other sites"


# In powers of ten of daily kWh.
ENERGY_EDGES = np.arange(-3.0, 8.5, 0.5)
_ALIKE_SHARE = 0.1


class Outline(NamedTuple):
    """A set of customers' shapes and sizes, and the noise on one value of each."""

    customers: float
    mean: Floats
    covariance: Floats
    energy: Floats  # customers between the `ENERGY_EDGES`
    mean_noise: float = 0
    covariance_noise: float = 0
    energy_noise: float = 0

    @classmethod
    def of(cls, profiles: Profiles) -> "Outline":
        some = profiles[:: len(profiles) // _SAMPLE + 1]
        own, energy = (
            shapes(some.week.astype(np.float64)),
            np.bincount(energy_bins(some), minlength=len(ENERGY_EDGES) - 1),
        )
        return cls(len(some), own.mean(axis=0), np.cov(own.T, bias=True), energy.astype(np.float64))

    @property
    def daily_kwh(self) -> float:
        """The median, which no minority can drag."""
        clear = np.where(self.energy > 3 * self.energy_noise, self.energy, 0)
        counts = np.append(0, np.cumsum(clear if clear.any() else self.energy == self.energy.max()))
        return float(10 ** np.interp(counts[-1] / 2, counts + 1e-9 * np.arange(len(counts)), ENERGY_EDGES))

    def has_customers_like(self, daily_kwh: float) -> bool:
        """Whether a fair part is within a factor of ten, or may be for all the noise shows."""
        near = np.abs(ENERGY_EDGES[:-1] + 0.25 - np.log10(daily_kwh)) <= 1
        lost_in_noise = self.energy.max() <= 3 * self.energy_noise
        return bool(lost_in_noise or self.energy[near].sum() > _ALIKE_SHARE * self.customers + 4 * self.energy_noise)


def energy_bins(profiles: Profiles) -> Ints:
    return np.searchsorted(10 ** ENERGY_EDGES[1:-1], 24 * profiles.level)


def stop(check: Check, cause: str, fix: str) -> InputError:
    return InputError(
        f"{cause} {fix} If the data is right as it is, confirm with {option('confirm', check)}.", code=check
    )


def check_unit(daily_kwh: float, others: float, confirmed: Collection[Check], where: str = _OTHER_SITES) -> None:
    if "unit" not in confirmed and not 1 / _UNIT_RATIO < daily_kwh / others < _UNIT_RATIO:
        raise stop(
            "unit",
            f"A typical customer here uses about {daily_kwh:,.2g} kWh a day, against {others:,.2g} {where}, so "
            "the unit looks wrong.",
            f"Set the right one, as in {option('unit', 'wh' if daily_kwh > others else 'kwh')}.",
        )


def check_clock(
    distance: Callable[[int], float], noise: float, confirmed: Collection[Check], where: str = _OTHER_SITES
) -> None:
    """`distance(hours)` is how far the site is from the others once its clock reads that much later."""
    if "clock" in confirmed or (unrotated := distance(0)) <= noise:
        return
    least, hours = min((distance(hours), hours) for hours in range(-11, 13))
    if abs(hours) >= LEAST_HOURS and least * _CLOCK_GAIN <= unrotated:
        raise wrong_clock(hours, least, unrotated, where)


def wrong_clock(hours: int, least: float, unrotated: float, where: str = _OTHER_SITES) -> InputError:
    return stop(
        "clock",
        f"The days here match those {where} far better {abs(hours)} hours "
        f"{'later' if hours > 0 else 'earlier'} (distance {least:.2f} against {unrotated:.2f}), so the clock "
        "looks wrong.",
        f"Export the stamps on the customers' local clock, or with their UTC offset and set {option('timezone')}.",
    )


def check_summer_time(doubt: str | None, confirmed: Collection[Check]) -> None:
    """`doubt` is what reading found against the stamps, on the site's own evidence."""
    if doubt and "clock" not in confirmed:
        raise stop("clock", doubt, "Otherwise export them on the local clock.")


def check_against(site: Outline, others: Outline, confirmed: Collection[Check], where: str = _OTHER_SITES) -> None:
    if not others.has_customers_like(site.daily_kwh):
        check_unit(site.daily_kwh, others.daily_kwh, confirmed, where)
    width, variance = len(site.mean), max(float(np.trace(others.covariance)), 1e-4)
    # Noise alone puts this much into the squared distance between the means, on any clock.
    blur = width * others.mean_noise**2

    def rotation(hours: int) -> Ints:
        return np.roll(np.arange(width).reshape(-1, 24), hours, axis=1).ravel()

    def gap(hours: int) -> Floats:
        return site.mean[rotation(hours)] - others.mean

    # Three standard errors of the difference of the means, were all customers drawn alike.
    noise = np.sqrt(9 * variance * (1 / site.customers + 1 / others.customers) + 2 * blur)
    check_clock(
        lambda hours: float(np.sqrt(max(float(gap(hours) @ gap(hours)) - blur, blur / 4))), noise, confirmed, where
    )

    # With another mix of customers the means differ on any clock, but the shapes still lie among the others'.
    ridge = _RIDGE * variance / width + others.covariance_noise + others.mean_noise**2
    precision = np.linalg.inv(others.covariance + ridge * np.eye(width))

    def mahalanobis(hours: int) -> float:
        spread = site.covariance[np.ix_(rotation(hours), rotation(hours))] + np.outer(gap(hours), gap(hours))
        return float(np.sqrt(max(np.vdot(precision, spread), 0)))

    check_clock(mahalanobis, np.sqrt(width), confirmed, where)


async def stand_checks(site: Outline, others: Outline, confirmed: Collection[Check], door: Door) -> None:
    """Raise if this founder is the odd one out."""
    objection = None
    try:
        if door.sites > 1:
            await door.compute(lambda: check_against(site, others, confirmed))
    except InputError as error:
        objection = error
    objectors = await door.objections(objection is not None)
    if objection and door.sites == 2:
        raise InputError(f"{objection} With only two sites, the fault may be the other's.", code=objection.code)
    # A large site that is wrong makes the small ones look wrong too. They are checked again once it is out.
    if objection and (2 * objectors <= door.sites or site.customers * (objectors - 1) >= 0.8 * others.customers):
        raise objection
