"""NEM12, Green Button and MSCONS."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from nemreader import NEMFile
from pydifact.parser import Parser
from pydifact.tokenizer import Tokenizer

from loadmesh.errors import InputError
from loadmesh.readings.formats.edifact import segments
from loadmesh.readings.reader import read
from tests.data import real
from tests.readings.samples import assert_holds, energy, findings, save, stamps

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


def nem_day(day, value, quality="A", updated=""):
    return f"300,202401{day},{','.join([str(value)] * 48)},{quality},,,{updated},"


def test_western_australia_is_not_on_market_time_under_any_name(tmp_path):
    path = save(tmp_path / "a.csv", ["200,N1,E1,1,E1,N1,S,kWh,30,", nem_day(10, 1)])
    for zone in ("Australia/Perth", "Australia/West"):
        assert read(path, timezone=zone).inspection.first == datetime(2024, 1, 10)


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
@pytest.mark.parametrize("files", [1, 3])
def test_the_latest_version_of_a_nem12_day_wins(tmp_path, order, files):
    versions = [nem_day(11, value, "A", f"202402{day}090000") for day, value in ((10, 3), (11, 400.25), (12, 2))]
    parts = [["200,N1,E1,1,E1,N1,S,kWh,30,", nem_day(10, 1, "A", "20240111"), versions[n]] for n in order]
    for n, lines in enumerate(parts if files > 1 else [[line for part in parts for line in part]]):
        save(tmp_path / "data" / f"{n}.csv", lines)
    for _ in range(2):
        load = read(tmp_path / "data", cache=tmp_path / "cache")
        assert (load.inspection.total_kwh, findings(load)["revised"].count) == (48 * 3, 96)
        assert "conflicts" not in findings(load)


def test_nem12_forward_estimates_are_gaps_and_substitutes_are_load(tmp_path):
    days = [nem_day(10, 1, "S14"), nem_day(11, 1, "V"), "400,1,20,A,,", "400,21,48,E52,,", nem_day(12, 1, "E52")]
    load = read(save(tmp_path / "a.csv", ["200,N1,E1,1,E1,N1,S,kWh,30,", *days]))
    assert (load.inspection.total_kwh, findings(load)["forecasts"].count) == (68, 76)


def test_a_nem12_average_stands_for_its_own_meter_alone(tmp_path):
    values = {"E1": 100, "F1": 100, "D1": 1, "E2": 2, "D3": 4}
    lines = [line for s, v in values.items() for line in (f"200,N1,E1,1,{s},N1,S,kWh,30,", nem_day(10, v))]
    assert read(save(tmp_path / "a.csv", lines)).inspection.total_kwh == 48 * 7


def entry(link, content, *related, uuid=""):
    links = "".join(f'<link rel="related" href="/{href}"/>' for href in related)
    return f'<entry><id>{uuid}</id><link rel="self" href="/{link}"/>{links}<content>{content}</content></entry>'


def channel(point, number, start, hours, value, uom=72, flow=1, seconds=3600, kind_has="", reading_has=""):
    link, kind = f"UsagePoint/{point}/MeterReading/{number}", f"ReadingType/{point}{number}"
    readings = "".join(
        f"<e:IntervalReading><e:timePeriod><e:duration>{seconds}</e:duration><e:start>{start + seconds * n}</e:start>"
        f"</e:timePeriod>{reading_has}<e:value>{value * (1 + (n == 0))}</e:value></e:IntervalReading>"
        for n in range(hours)
    )
    fields = f"{kind_has}<e:flowDirection>{flow}</e:flowDirection><e:uom>{uom}</e:uom>"
    return [
        entry(f"{link}/IntervalBlock/1", f"<e:IntervalBlock>{readings}</e:IntervalBlock>"),
        entry(link, "<e:MeterReading/>", f"{link}/IntervalBlock", kind),
        entry(kind, f"<e:ReadingType>{fields}</e:ReadingType>"),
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


START = 1705276800


def feed(path, *channels):
    point = entry("UsagePoint/1", "<e:UsagePoint/>", uuid="urn:uuid:AB-12")
    opening = '<feed xmlns="http://www.w3.org/2005/Atom" xmlns:e="http://naesb.org/espi">'
    return save(path, [opening, point, *(line for lines in channels for line in lines), "</feed>"])


def test_a_usage_point_keeps_its_id_from_one_download_to_the_next(tmp_path):
    for n in range(2):
        feed(tmp_path / f"{n}.xml", channel(1, 1, START + 86400 * n, 24, 1000))
    load = read(tmp_path)
    assert (load.meter_ids, load.inspection.total_kwh) == (["ab-12"], 50)


@pytest.mark.parametrize(
    "other",
    [
        {"hours": 48, "value": 9000, "uom": 38, "kind_has": "<e:dataQualifier>8</e:dataQualifier>"},
        {"hours": 48, "value": 9000, "uom": 38},
        {"hours": 48, "value": 9000},
        {"hours": 2, "value": 9000, "seconds": 86400},
        {"hours": 48, "value": 9000, "kind_has": "<e:commodity>7</e:commodity>"},
        {
            "hours": 400,
            "value": 9000,
            "seconds": 900,
            "reading_has": "<e:ReadingQuality><e:quality>12</e:quality></e:ReadingQuality>",
        },
    ],
    ids=["peak demand", "mean demand", "hourly", "daily", "gas", "forecast"],
)
def test_a_usage_points_other_reading_types_add_nothing(tmp_path, other):
    path = feed(tmp_path / "a.xml", channel(1, 1, START, **other), channel(1, 2, START, 192, 1000, seconds=900))
    load = read(path)
    assert (load.inspection.total_kwh, load.inspection.interval_minutes) == (193, 15)
    assert "conflicts" not in findings(load)


def mscons(meter, channels, made="202402010600", qualifiers=None):
    segments = ["UNH+1+MSCONS:D:04B:UN:2.4c", f"DTM+137:{made}?+00:303", "UNS+D", "NAD+DP", f"LOC+172+{meter}"]
    for obis, values in channels.items():
        segments += ["LIN+1", f"PIA+5+1-1?:{obis}:SRW"]
        for n, (start, value) in enumerate(zip(stamps(len(values), 15), values, strict=True)):
            segments.append(f"QTY+{(qualifiers or {}).get(n, 220)}:{value}".replace(".", ","))
            for code, minutes in ((163, -60), (164, -45)):
                segments.append(f"DTM+{code}:{start + timedelta(minutes=minutes):%Y%m%d%H%M}?+00:303")
    return "".join(f"{segment}'" for segment in [*segments, "UNT+9+1"])


OPENING = "UNA:+,? 'UNB+UNOC:3+1:500+2:500+240124:0600+R1++TL'"


@pytest.mark.parametrize("advice", [":+.? '", "|^,\\ ~"])
def test_edifact_is_split_as_pydifact_splits_it(advice):
    rng, (component, element, _, release, _, end) = np.random.default_rng(0), advice
    letters = ["a", "7", *(release + mark for mark in (component, element, release, end))]

    def joined(mark, part):
        return mark.join(part() for _ in range(rng.integers(1, 4)))

    def word():
        return "".join(rng.choice(letters, rng.integers(1, 4)))

    body = "".join(f"UNB{element}{joined(element, lambda: joined(component, word))}{end}" for _ in range(300))
    tokens = Tokenizer().get_tokens(body, Parser.get_control_characters(f"UNA{advice}"))
    theirs = Parser().convert_tokens_to_raw_segments(tokens)
    for ours, (tag, *elements) in zip(segments(f"UNA{advice}{body}"), theirs, strict=True):
        first, second = ([part] if isinstance(part, str) else part for part in [*elements, ""][:2])
        assert ours == (tag, [*first, "", ""], second[0])


def test_mscons_has_meters_directions_gaps_and_corrections(tmp_path):
    kwh = energy(4, 2, 15)
    first = mscons("DE01", {"1.29.0": kwh[0], "2.29.0": kwh[2] / 8, "3.29.0": kwh[3], "1.6.0": kwh[3]})
    second = mscons("DE02", {"1.29.0": kwh[1]}, qualifiers={0: 67, 4: 20, 5: "Z30", 6: 187, 7: 187})
    save(tmp_path / "a.edi", [f"{OPENING}{first}{second}UNZ+2+R1'"])
    save(tmp_path / "b.txt", [OPENING + mscons("DE01", {"1.29.0": kwh[0, :30] / 2}, made="202402020600")], "cp1252")
    kwh[0, :30] /= 2
    kwh[0] -= kwh[2] / 8
    kwh[1, 4:8] = np.nan
    load = read(tmp_path, timezone="Europe/Berlin")
    assert load.meter_ids == ["DE01", "DE02"]
    assert_holds(load, kwh[:2], 15)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:3000], "cut short"),
        (lambda text: text[: text.index("UNT")], "cut short"),
        (lambda text: text.replace("MSCONS", "UTILMD"), "is an EDIFACT 'UTILMD' message"),
        (lambda text: text.replace("DTM+163:2024", "DTM+163:24"), "segment 9: '2401142300.00' is not a date"),
    ],
)
def test_a_wrong_edifact_message_is_refused_with_the_cause(tmp_path, change, cause):
    with pytest.raises(InputError, match=cause):
        read(save(tmp_path / "a.txt", [change(OPENING + mscons("DE01", {"1.29.0": energy()[0]}))]))
