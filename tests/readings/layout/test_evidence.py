"""Columns that are told by their numbers."""

import numpy as np
import pytest

from loadmesh.readings.reader import read
from tests.readings.samples import assert_holds, energy, findings, long_rows, save, save_wide, stamps

KWH = energy(4, 8, 60)
WEATHER = (3 + 5 * np.sin(np.arange(192) / 4)).round(1)


@pytest.mark.parametrize("meter", ["Whg {} [kWh]", "Asunto {}", "10{}"])
@pytest.mark.parametrize(
    "extras",
    [
        {"Außentemperatur": WEATHER, "Stromkosten": (0.31 * KWH.sum(axis=0)).round(2)},
        {"Ulkona": WEATHER, "Maksu": (0.31 * KWH.sum(axis=0)).round(2)},
        {"Keskiarvo": KWH.mean(axis=0)},
        {"Wind speed": energy(1, 8, 60, seed=3)[0]},
    ],
    ids=list,
)
def test_weather_costs_and_means_beside_meters_are_not_meters(tmp_path, meter, extras):
    load = read(save_wide(tmp_path / "a.csv", extras | {meter.format(n): row for n, row in enumerate(KWH)}, 60))
    assert_holds(load, KWH, 60)
    assert all(name in findings(load)["not_meters"].message for name in extras)


@pytest.mark.parametrize(
    "names",
    [
        ["Day Centre", "Holiday Park", "Library", "Water Works"],
        ["Bakery", "Gas Works", "Power Station", "Town Hall"],
        ["Battery Park", "Night Club", "Solar Court", "Total Fitness"],
        ["Max Planck Schule", "Rathaus", "Sporthalle", "Wasser Turm"],
        ["Bakery (kWh)", "Price Hall (kWh)", "School (kWh)", "Water Works (kWh)"],
    ],
    ids=str,
)
def test_a_meter_is_not_dropped_for_a_word_in_its_name(tmp_path, names):
    columns = dict(zip(names, KWH, strict=True)) | {"Outdoor temperature": WEATHER}
    assert_holds(read(save_wide(tmp_path / "a.csv", columns, 60), meter_per_column="kWh" in names[0]), KWH, 60)


@pytest.mark.parametrize("zones", [("T1", "T2"), ("Z1", "Z2"), ("HT", "NT")])
@pytest.mark.parametrize("form", ["own hours", "zeros", "sorted"])
def test_tariff_zones_are_not_meters(tmp_path, zones, form):
    kwh = energy(1, 40, 60)
    rows = [
        f"{zone},{s},{v if is_own else 0}"
        for s, v in zip(stamps(960, 60), kwh[0], strict=True)
        for zone in zones
        if (is_own := (zone == zones[0]) == (6 <= s.hour < 22)) or form == "zeros"
    ]
    rows = sorted(rows) if form == "sorted" else rows
    assert_holds(read(save(tmp_path / "a.csv", ["Vyöhyke,time,kWh", *rows])), kwh, 60)


@pytest.mark.parametrize("header", ["Zählerstand 1.8.0 (kWh),Verbrauch 1.8.0 (kWh)", "Lukema,Käyttö", "kWh a,kWh b"])
@pytest.mark.parametrize("looks_back", [True, False])
def test_a_register_beside_its_differences_counts_once_and_dates_them(tmp_path, header, looks_back):
    register, usage = (900 + np.cumsum([0, *KWH[0]])).round(3), ["", *KWH[0]] if looks_back else [*KWH[0], ""]
    rows = [f"{s},{r},{v}" for s, r, v in zip(stamps(193, 60), register, usage, strict=True)]
    load = read(save(tmp_path / "a.csv", [f"time,{header}", *rows]))
    assert (load.inspection.first, load.inspection.total_kwh) == (stamps(1)[0], pytest.approx(KWH[0].sum()))


@pytest.mark.parametrize(
    "header",
    [
        "Mérési pont,Időpont,Vételezés (kWh),Betáplálás (kWh)",
        "Odběrné místo,Datum a čas,Činná spotřeba [kWh],Činná dodávka [kWh]",
        "Elektroměr,Začátek,Odběr ze sítě (kWh),Přetok do sítě (kWh)",
    ],
)
def test_hungarian_and_czech_headers_are_read(tmp_path, header):
    assert_holds(
        read(save(tmp_path / "a.csv", [header, *long_rows(KWH, 60, form="{id},{s},{v},0.01")])), KWH - 0.01, 60
    )
