from datetime import date, time, timedelta

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from loadmesh.readings.reader import read
from tests.readings.samples import MONDAY, assert_holds, energy, long_rows, save, stamps

KWH = energy(2, 3, 60)
TIMES = stamps(72, 60) * 2
COLUMNS = {
    "site": ["north"] * 144,
    "meter_id": ["M 0"] * 72 + ["M 1"] * 72,
    "time": TIMES,
    "date": [s.date() for s in TIMES],
    "clock": [f"{s:%H:%M}" for s in TIMES],
    "year": [2024] * 144,
    "month": [1] * 144,
    "day": [s.day for s in TIMES],
    "hour": [s.hour for s in TIMES],
    "unit": ["Wh"] * 144,
    "value": 1000 * KWH.ravel(),
}


@pytest.mark.parametrize(
    ("keys", "others"),
    [
        (["date"], ["meter_id", "clock", "unit"]),
        (["year", "month", "day", "unit"], ["meter_id", "hour"]),
        (["site", "meter_id"], ["time", "unit"]),
        (["meter_id", "site", "date"], ["time", "unit"]),
    ],
    ids=str,
)
def test_partition_keys_are_columns(tmp_path, keys, others):
    pq.write_to_dataset(pa.table({name: COLUMNS[name] for name in [*keys, *others, "value"]}), tmp_path, keys)
    load = read(tmp_path)
    assert load.meter_ids == ["M 0", "M 1"]
    assert_holds(load, KWH, 60)


def test_a_partition_of_text_files_may_give_their_direction(tmp_path):
    for direction, kwh in (("import", KWH), ("export", KWH / 4)):
        save(tmp_path / f"direction={direction}" / "part-0.csv", ["meter,time,kwh", *long_rows(kwh, 60)])
    assert_holds(read(tmp_path), 0.75 * KWH, 60)


@pytest.mark.parametrize(("metadata", "hours"), [({"org.apache.spark.version": "3.5.0"}, 9), ({}, 0)])
def test_int96_stamps_are_utc_if_spark_wrote_them(tmp_path, metadata, hours):
    table = pa.table({name: COLUMNS[name] for name in ("meter_id", "time", "value")})
    with pq.ParquetWriter(tmp_path / "a.parquet", table.schema, use_deprecated_int96_timestamps=True) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(metadata)
    assert read(tmp_path, timezone="Asia/Tokyo").inspection.first == MONDAY + timedelta(hours=hours)


def test_time_headers_are_read_in_the_1904_system(tmp_path):
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    book.active.append(["date", *(time(hour) for hour in range(1, 24)), 1])
    book.active["Y1"].number_format = "h:mm"
    for day, row in enumerate(KWH[0].reshape(3, 24), 15):
        book.active.append([date(2024, 1, day), *row])
    book.save(tmp_path / "a.xlsx")
    assert_holds(read(tmp_path / "a.xlsx"), KWH[:1], 60)


@pytest.mark.parametrize(
    ("names", "days_apart", "ids"),
    [
        (["Leden", "Únor"], 3, ["a"]),
        (["202401", "202402"], 3, ["a"]),
        (["Shop", "Store"], 0, ["a/Shop", "a/Store"]),
        (["Meter 1", "Meter 2"], 3, ["a/Meter 1", "a/Meter 2"]),
    ],
)
def test_sheets_that_follow_each_other_in_time_are_one_meter(tmp_path, names, days_apart, ids):
    book = openpyxl.Workbook()
    for n, name in enumerate(names):
        sheet = book.create_sheet(name)
        for row in [("time", "kWh"), *zip(stamps(72, 60, MONDAY + timedelta(n * days_apart)), KWH[n], strict=True)]:
            sheet.append(row)
    book.save(tmp_path / "a.xlsx")
    load = read(tmp_path / "a.xlsx")
    assert (load.meter_ids, load.inspection.total_kwh) == (ids, pytest.approx(KWH.sum()))
