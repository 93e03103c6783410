"""One set of readings, written in every layout and format, gives one load and so the same features."""

import sqlite3
from contextlib import closing
from datetime import date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from loadmesh.features.profiles import make_profiles
from loadmesh.readings.reader import read
from tests.readings.samples import assert_holds, energy, hourly, save, stamps


class Site:
    def __init__(self, seed, folder):
        rng = np.random.default_rng(seed)
        self.folder, self.step = folder, int(rng.choice([5, 10, 15, 30, 60]))
        self.start = datetime(2021, 1, 1) + timedelta(int(rng.integers(1000)))
        self.kwh = energy(3, 3, self.step, seed)
        self.kwh[:, 1:-1][rng.random(self.kwh[:, 1:-1].shape) < 0.03] = np.nan
        self.ids = ["0012", "0345", "A-7"]
        self.wide = pd.DataFrame(self.kwh.T, stamps(self.kwh.shape[1], self.step, self.start), self.ids)
        rows = self.wide.rename_axis("timestamp").reset_index().melt("timestamp", var_name="meter_id", value_name="kwh")
        self.rows = rows.dropna().sample(frac=1, random_state=seed)
        self.days = [
            (meter, day, row)
            for meter, kwh in zip(self.ids, self.kwh, strict=True)
            for day, row in zip(stamps(3, 1440, self.start), kwh.reshape(3, -1), strict=True)
        ]

    def written(self, name, write, **settings):
        write(self.folder / name, **settings)
        return self.folder / name

    def long_csv(self):
        return self.written("a.csv.gz", self.rows.to_csv, index=False)

    def german_ends_in_watts(self):
        end = self.rows.timestamp + timedelta(minutes=self.step)
        rows = {
            "Zählpunkt": self.rows.meter_id,
            "Datum": end.dt.date,
            "Uhrzeit": end.dt.time,
            "Leistung (W)": self.rows.kwh * 60_000 / self.step,
        }
        return self.written("a.csv", pd.DataFrame(rows).to_csv, index=False, sep=";", decimal=",", encoding="utf-16")

    def overlapping_parquet(self):
        self.written("a.parquet", self.rows[:-50].astype({"meter_id": "category", "kwh": "float32"}).to_parquet)
        self.written("b.parquet", self.rows[-90:].to_parquet, row_group_size=7)
        return self.folder

    def day_a_row(self):
        slots = [f"{s + timedelta(minutes=self.step):%H:%M}" for s in self.wide.index[: 1440 // self.step]]
        rows = pd.DataFrame([[meter, day, *row] for meter, day, row in self.days], columns=["meter", "day", *slots])
        return self.written("a.zip", rows.to_csv, index=False)

    def meter_a_column(self):
        return self.written("a.tsv", self.wide.to_csv, sep="\t", na_rep="NA")

    def file_a_meter(self):
        for meter, values in self.wide.items():
            self.written(f"{meter}.csv", values.rename("kwh").to_csv)
        return self.folder

    def workbook(self):
        book = openpyxl.Workbook()
        book.active.append(["Exported for you"])
        sheet, totals = book.create_sheet("Load"), book.create_sheet("Daily")
        for row in [["Load curves"], [], ["Meter", "Date", "Time", "kWh"]]:
            sheet.append(row)
        for stamp, meter, value in self.rows.itertuples(index=False):
            sheet.append([meter, stamp.date(), stamp.time(), value])
        for row in [["Meter", "Date", "kWh"], *([meter, day, np.nansum(row)] for meter, day, row in self.days)]:
            totals.append(row)
        return self.written("a.xlsx", book.save)

    def wide_workbook(self):
        return self.written("a.xlsx", self.wide.to_excel)

    def nem12(self):
        lines = ["100,NEM12,202401010000,A,B"]
        for meter, day, row in self.days:
            lines += [
                f"200,{meter},E1,1,E1,N1,S,kWh,{self.step},",
                f"300,{day:%Y%m%d},{','.join(map(str, np.nan_to_num(row)))},V,,,,",
            ]
            lines += [f"400,{n},{n},N,," for n in np.flatnonzero(np.isnan(row)) + 1]
        return save(self.folder / "a.csv", [*lines, "900"])

    def green_button(self):
        for meter, values in self.wide.items():
            readings = "".join(
                f"<IntervalReading><timePeriod><duration>{60 * self.step}</duration>"
                f"<start>{stamp.timestamp() + 18000:.0f}</start></timePeriod>"
                f"<value>{value * 1e4:.0f}</value></IntervalReading>"
                for stamp, value in values.dropna().items()
            )
            parts = [
                "<LocalTimeParameters><tzOffset>-18000</tzOffset></LocalTimeParameters>",
                "<ReadingType><uom>72</uom><powerOfTenMultiplier>-1</powerOfTenMultiplier></ReadingType>",
                f"<IntervalBlock>{readings}</IntervalBlock>",
            ]
            save(
                self.folder / f"{meter}.xml",
                ["<feed>", *(f"<entry><content>{part}</content></entry>" for part in parts), "</feed>"],
            )
        return self.folder

    def sqlite(self):
        with closing(sqlite3.connect(self.folder / "a.db")) as connection:
            self.rows.to_sql("readings", connection)
        return f"sqlite:///{self.folder}/a.db"

    def pandas_long(self):
        return self.rows.set_index(["meter_id", "timestamp"])

    def pandas_wide(self):
        return self.wide

    def polars(self):
        return pl.from_pandas(self.rows)

    def arrow(self):
        table = pa.table(self.rows)
        return pa.concat_tables([table[:9], table[9:]])


WRITERS = [name for name in vars(Site) if name[0] != "_" and name != "written"]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("writer", WRITERS)
def test_every_layout_gives_the_same_profiles(tmp_path, writer, seed):
    site = Site(seed, tmp_path)
    load = read(getattr(site, writer)())
    slots = site.kwh.reshape(3, 3, 24, -1)
    with np.errstate(invalid="ignore"):
        expected = np.nansum(slots, axis=3) / np.isfinite(slots).sum(axis=3) * 60 / site.step
    assert (load.meter_ids, load.first_day, load.inspection.interval_minutes) == (
        site.ids,
        site.start.date(),
        site.step,
    )
    assert load.inspection.total_kwh == pytest.approx(np.nansum(site.kwh))
    np.testing.assert_allclose(load.hourly, expected, rtol=1e-6)
    ours, true = (make_profiles(values, load.first_day).whole.values for values in (load.hourly, expected))
    np.testing.assert_allclose(ours, true, rtol=1e-4, atol=1e-5)


def test_a_workbook_may_have_times_as_headers_and_a_sheet_for_each_direction(tmp_path):
    kwh, book = energy(2, step=60), openpyxl.Workbook()
    for name, values in zip(("Bezug", "Einspeisung"), kwh, strict=True):
        sheet = book.create_sheet(name)
        sheet.append(["Datum", *(time(hour) for hour in range(1, 24)), timedelta(hours=24)])
        for day, row in enumerate(values.reshape(3, 24), 15):
            sheet.append([date(2024, 1, day), *row])
    book.save(tmp_path / "a.xlsx")
    assert_holds(read(tmp_path / "a.xlsx"), kwh[:1] - kwh[1:], 60)
    np.testing.assert_allclose(read(tmp_path / "a.xlsx", sheet="bezug").hourly, hourly(kwh[:1], 60), rtol=1e-6)


def test_typed_columns_may_have_nulls_numeric_ids_zones_and_unused_categories():
    site = Site(0, None)
    rows = site.rows.assign(
        meter_id=site.rows.meter_id.map({"0012": 1.0, "0345": 2.0, "A-7": 3.0}), tags=[[1]] * len(site.rows)
    )
    rows["timestamp"] = rows.timestamp.dt.tz_localize("Asia/Kolkata")
    rows.iloc[0, 0] = rows.iloc[1, 1] = None
    load = read(rows)
    assert (load.meter_ids, load.inspection.first, load.inspection.readings) == (
        ["1", "2", "3"],
        site.start,
        len(rows) - 2,
    )
    assert read(site.rows.astype({"meter_id": pd.CategoricalDtype([*site.ids, "unused"])})).inspection.meters == 3
