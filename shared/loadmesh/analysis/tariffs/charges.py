"""What each customer is charged under one tariff. A gap costs nothing, and a day counts if it has a reading."""

from datetime import date
from typing import NamedTuple

import numpy as np

from loadmesh.analysis.tariffs.tariff_file import Demand, Tariff
from loadmesh.analysis.tariffs.windows import MINUTES, Window, laid_out
from loadmesh.arrays import Floats, Ints, MeterRows, in_parts
from loadmesh.errors import InputError
from loadmesh.features.site_calendar import Calendar, dates


class Charges(NamedTuple):
    """For each customer, in the tariff's currency. `export` is what is earned."""

    energy: Floats
    standing: Floats
    demand: Floats
    export: Floats

    @property
    def total(self) -> Floats:
        return self.energy + self.standing + self.demand - self.export

    def scaled(self, factor: float) -> "Charges":
        return self._replace(energy=factor * self.energy, demand=factor * self.demand)


class Use(NamedTuple):
    days: Ints
    import_kwh: Floats
    export_kwh: Floats


def charge(metered: MeterRows, first_day: date, tariffs: list[Tariff], calendar: Calendar) -> tuple[Use, list[Charges]]:
    """`metered` is that of a `Load`."""
    customers, days, slots, _ = metered.shape
    span = calendar, first_day, days
    prices, export_prices = (
        np.array([laid_out(tariff.prices(which, calendar), *span, slots).ravel() for tariff in tariffs])
        for which in ("price", "export_price")
    )
    peaks = [
        (
            i,
            entry.price,
            laid_out(Window.parse(entry.when, calendar).cells, *span, _blocks(entry, tariff, slots)) >= 0.5,
        )
        for i, tariff in enumerate(tariffs)
        for entry in tariff.demand
    ]
    month, starts = np.unique(dates(first_day, days).astype("M8[M]"), return_index=True)
    lengths = ((month + 1).astype("M8[D]") - month.astype("M8[D]")).astype(np.int64)
    use = Use(np.empty(customers, np.int64), np.empty(customers), np.empty(customers))
    energy, demand, export = np.zeros((3, len(tariffs), customers))
    for rows in in_parts(metered):
        imported, exported, passes = np.nan_to_num(np.moveaxis(metered[rows], 3, 0).astype(np.float64, order="C"))
        kw = imported / passes.clip(min=1) * (slots / 24)
        days_read = np.add.reduceat(passes.any(axis=2), starts, axis=1, dtype=np.int64)
        use.days[rows] = days_read.sum(axis=1)
        use.import_kwh[rows], use.export_kwh[rows] = imported.sum(axis=(1, 2)), exported.sum(axis=(1, 2))
        energy[:, rows] = prices @ imported.reshape(len(kw), -1).T
        export[:, rows] = export_prices @ exported.reshape(len(kw), -1).T
        for i, price, inside in peaks:
            daily = (kw.reshape(len(kw), *inside.shape, -1).mean(axis=3) * inside).max(axis=2)
            demand[i, rows] += price * (np.maximum.reduceat(daily, starts, axis=1) * days_read / lengths).sum(axis=1)
    standing = np.outer([tariff.standing_charge for tariff in tariffs], use.days)
    return use, [Charges(*parts) for parts in zip(energy, standing, demand, export, strict=True)]


def _blocks(entry: Demand, tariff: Tariff, slots: int) -> int:
    """How many stretches a day has over which demand is averaged."""
    interval = MINUTES // slots
    if (entry.minutes or interval) % interval:
        raise InputError(
            f"Tariff {tariff.name!r} charges for demand over {entry.minutes} minutes, which readings every {interval} "
            "minutes cannot show. Give finer readings, or take out `minutes`."
        )
    return MINUTES // (entry.minutes or interval)
