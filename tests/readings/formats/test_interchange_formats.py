"""NEM12 and Green Button."""

from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from nemreader import NEMFile

from loadmesh.errors import InputError
from loadmesh.readings.reader import read
from tests.data import real
from tests.readings.samples import findings, save

DAY = ",".join(["0.5"] * 48)


def test_nem12_load_is_what_nemreader_reads():
    path = real("layouts/nem12_month_solar.csv")[0]
    (channels,) = NEMFile(str(path)).nem_data().readings.values()
    imports, exports = (np.array([reading.read_value for reading in channels[suffix]]) for suffix in ("E1", "B1"))
    np.testing.assert_allclose(read(path, keep_intervals=True).intervals.ravel(), 12 * (imports - exports), atol=1e-5)


def test_a_short_nem12_day_is_located(tmp_path):
    days = [f"300,202401{day},{DAY},A,,,," for day in range(10, 20)]
    days[3] = "300,20240113,0.5,0.5,A,,,,"
    load = read(save(tmp_path / "a.csv", ["200,N1,E1,1,E1,N1,S,KWH,30,", *days, "900"]))
    assert load.inspection.total_kwh == 9 * 24
    assert "line 5: the day does not have the 48 values" in findings(load)["bad_rows"].message


def test_nem12_market_time_moves_to_the_customers_clock_on_request(tmp_path):
    path = save(
        tmp_path / "a.csv", ["100,NEM12,202401010000,A,B", "200,N1,E1,1,E1,N1,S,kWh,30,", f"300,20240110,{DAY},A,,,,"]
    )
    assert read(path).inspection.first == datetime(2024, 1, 10)
    assert read(path, timezone="Australia/Sydney").inspection.first == datetime(2024, 1, 10, 1)


def test_nem13_is_refused(tmp_path):
    with pytest.raises(InputError, match="NEM13"):
        read(save(tmp_path / "a.csv", ["100,NEM13,202401010000,A,B", "250,N1,11,1,11,11,S,E,006342.8"]))


def entry(link, content, *related):
    links = "".join(f'<link rel="related" href="/{href}"/>' for href in related)
    return f'<entry><link rel="self" href="/{link}"/>{links}<content>{content}</content></entry>'


def channel(point, number, start, hours, value, uom=72, flow=1):
    link, kind = f"UsagePoint/{point}/MeterReading/{number}", f"ReadingType/{point}{number}"
    readings = "".join(
        f"<e:IntervalReading><e:timePeriod><e:duration>3600</e:duration><e:start>{start + 3600 * n}</e:start>"
        f"</e:timePeriod><e:value>{value * (1 + (n == 0))}</e:value></e:IntervalReading>"
        for n in range(hours)
    )
    return [
        entry(f"{link}/IntervalBlock/1", f"<e:IntervalBlock>{readings}</e:IntervalBlock>"),
        entry(link, "<e:MeterReading/>", f"{link}/IntervalBlock", kind),
        entry(kind, f"<e:ReadingType><e:flowDirection>{flow}</e:flowDirection><e:uom>{uom}</e:uom></e:ReadingType>"),
    ]


@pytest.mark.parametrize(("day", "hours"), [("2023-11-04", 73), ("2023-03-11", 71), ("2023-07-01", 72)])
def test_a_green_button_feed_has_meters_channels_and_summer_time(tmp_path, day, hours):
    start = int(datetime.fromisoformat(day).replace(tzinfo=ZoneInfo("America/New_York")).timestamp())
    rules = (
        "<e:dstEndRule>B40E2000</e:dstEndRule><e:dstOffset>3600</e:dstOffset><e:dstStartRule>360E2000</e:dstStartRule>"
    )
    lines = ['<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">']
    lines += [entry("Time/1", f"<e:LocalTimeParameters>{rules}<e:tzOffset>-18000</e:tzOffset></e:LocalTimeParameters>")]
    for point, kind in ((1, 0), (10, 0), (2, 1)):
        lines += [
            entry(
                f"UsagePoint/{point}",
                f"<e:UsagePoint><e:ServiceCategory><e:kind>{kind}</e:kind></e:ServiceCategory></e:UsagePoint>",
            )
        ]
        lines += channel(point, 1, start, hours, 1000 * point)
    lines += channel(1, 2, start, hours, 250, flow=19) + channel(1, 3, start, hours, 77, uom=73)
    load = read(save(tmp_path / "feed.xml", [*lines, "</feed>"]))
    assert load.meter_ids == ["feed/1", "feed/10"]
    assert (load.inspection.first, load.inspection.last.hour, load.hourly.shape[1]) == (
        datetime.fromisoformat(day),
        23,
        3,
    )
    assert (load.inspection.total_kwh, load.inspection.export_kwh) == (11 * (hours + 1), (hours + 1) / 4)
    assert np.unique(load.hourly[0][np.isfinite(load.hourly[0])]).tolist() == [0.75, 1.5]
    assert np.argwhere(np.isnan(load.hourly[0])).tolist() == [[1, 2]] * (hours == 71)
