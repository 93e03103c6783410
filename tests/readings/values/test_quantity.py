import numpy as np
import pytest

from loadmesh.errors import InputError
from loadmesh.readings.reader import read
from tests.readings.samples import assert_holds, energy, findings, hourly, long_rows, save, save_long

KWH = energy(2, 6)


def registers(kwh, start=5000.0):
    return (start + np.pad(kwh.cumsum(axis=1), ((0, 0), (1, 0)))).round(3)


@pytest.mark.parametrize(("unit", "factor"), [("kWh", 1), ("Wh", 1000), ("MWh", 0.001), ("kW", 2), ("W", 2000)])
def test_a_unit_comes_from_the_header_or_the_user(tmp_path, unit, factor):
    rows = long_rows(KWH * factor)
    assert_holds(read(save(tmp_path / "a.csv", [f"meter,time,value [{unit}]", *rows])), KWH)
    assert_holds(read(save(tmp_path / "a.csv", ["meter,time,value", *rows]), unit=unit), KWH)


def test_cells_that_differ_in_their_unit_are_refused(tmp_path):
    rows = long_rows(KWH, form="{id},{s},{v} kWh")
    assert_holds(read(save(tmp_path / "a.csv", ["meter,time,value", *rows])), KWH)
    rows[500] = long_rows(KWH, form="{id},{s},{wh} Wh")[500]
    with pytest.raises(InputError, match=r"several units \(kwh, wh\)"):
        read(save(tmp_path / "a.csv", ["meter,time,value", *rows]))


@pytest.mark.parametrize("start", [0, 5000, 87_654_321])
def test_a_register_gives_the_energy_between_its_values_at_any_height(tmp_path, start):
    load = read(save_long(tmp_path / "a.csv", registers(KWH, start)))
    np.testing.assert_allclose(load.hourly, hourly(KWH), atol=1e-4)
    assert load.inspection.total_kwh == pytest.approx(KWH.sum(), abs=1e-3)
    assert findings(load)["cumulative"].count == 2


def test_resets_and_blips_of_a_register_add_no_energy(tmp_path):
    values = registers(KWH)
    values[0, 100:] = (values[0, 100:] - values[0, 99]).round(3)
    values[0, [31, 201]] = 0, 1e6
    values[1, 51:54] = 0
    values[1, 150:] += 70_000
    load = read(save_long(tmp_path / "a.csv", values))
    assert load.inspection.total_kwh == pytest.approx(KWH.sum() - KWH[1, 149], abs=1e-3)
    np.testing.assert_allclose(load.hourly[0], hourly(KWH)[0], atol=1e-4)
    assert (findings(load)["register_resets"].count, findings(load)["register_blips"].count) == (2, 5)


def test_a_gap_in_a_register_keeps_its_energy_out_of_the_profile(tmp_path):
    values = registers(KWH)
    values[0, 21:40] = np.nan
    load = read(save_long(tmp_path / "a.csv", values))
    assert load.inspection.total_kwh == pytest.approx(KWH.sum(), abs=1e-3)
    assert np.flatnonzero(np.isnan(load.hourly)).tolist() == list(range(10, 20))


def test_a_register_that_stands_still_is_a_dead_meter(tmp_path):
    load = read(save_long(tmp_path / "a.csv", registers(KWH * [[1], [0]])))
    assert load.excluded == {"M1": "dead: every reading is zero"}


@pytest.mark.parametrize("kind", ["restarts daily", "runs backwards"])
def test_an_unusual_register_is_pointed_out_and_read_on_request(tmp_path, kind):
    kwh = KWH if kind == "restarts daily" else KWH - 0.4
    values = registers(kwh)
    if kind == "restarts daily":
        values[:, 1:] = kwh.reshape(2, 6, 48).cumsum(axis=2).reshape(2, -1).round(3)
        values[:, 0] = 0
    path = save_long(tmp_path / "a.csv", values)
    assert "cumulative=True" in findings(read(path))["maybe_cumulative"].message
    np.testing.assert_allclose(read(path, cumulative=True).hourly, hourly(kwh), atol=1e-4)


def test_negated_readings_are_refused_until_their_sign_is_given(tmp_path):
    path = save_long(tmp_path / "a.csv", -KWH)
    with pytest.raises(InputError, match="positive='export'"):
        read(path)
    assert_holds(read(path, positive="export"), KWH)
    assert_holds(read(path, positive="import"), -KWH)


def channel_rows(**channels):
    return ["meter,time,channel,kwh"] + [
        row for label, kwh in channels.items() for row in long_rows(kwh, form=f"{{id}},{{s}},{label},{{v}}")
    ]


def test_channels_add_up_to_net_load_and_none_overwrites_another(tmp_path):
    is_peak = np.arange(KWH.shape[1]) % 48 == 35
    sun = np.where(abs(np.arange(KWH.shape[1]) % 48 - 24) < 8, KWH[::-1], np.nan)
    peak, rest = np.where(is_peak, KWH, np.nan), np.where(is_peak, np.nan, KWH)
    load = read(save(tmp_path / "a.csv", channel_rows(peak=peak, offpeak=rest, export=sun, reactive=KWH)))
    assert_holds(load, KWH - np.nan_to_num(sun))
    assert (load.inspection.total_kwh, load.inspection.export_kwh) == pytest.approx((KWH.sum(), np.nansum(sun)))


def test_a_total_channel_is_not_added_to_its_parts(tmp_path):
    assert_holds(read(save(tmp_path / "a.csv", channel_rows(T1=KWH, T2=KWH, total=2 * KWH))), 2 * KWH)


def test_a_missing_channel_is_a_gap(tmp_path):
    general = KWH.copy()
    general[0, 10:12] = np.nan
    load = read(save(tmp_path / "a.csv", channel_rows(E1=general, E2=KWH)))
    assert np.flatnonzero(np.isnan(load.hourly)).tolist() == [5]


def test_channels_of_unknown_direction_are_asked_about(tmp_path):
    path = save(tmp_path / "a.csv", channel_rows(**{"1": KWH, "2": KWH / 4, "3": KWH}))
    with pytest.raises(InputError, match="'LABEL': 'import'"):
        read(path)
    assert_holds(read(path, channels={"1": "import", "2": "export", "3": "ignore"}), 0.75 * KWH)


@pytest.mark.parametrize(
    ("header", "into", "out"),
    [
        ("direction", "+", "-"),
        ("direction", "↓", "↑"),
        ("channel", "import", "→"),
        ("Kanal", "Bezug (kWh)", "Lieferung (kWh)"),
        ("type", "Consumption", "Microgen"),
    ],
)
def test_a_label_that_may_be_export_is_asked_about_and_read_as_told(tmp_path, header, into, out):
    path = save(tmp_path / "a.csv", [f"meter,time,{header},kwh", *channel_rows(**{into: KWH, out: KWH / 4})[1:]])
    with pytest.raises(InputError, match="'LABEL': 'import'"):
        read(path)
    assert_holds(read(path, channels={into: "import", out: "export"}), 0.75 * KWH)


def test_a_type_that_only_marks_estimates_is_no_other_direction(tmp_path):
    is_estimate = np.arange(KWH.shape[1]) % 9 == 0
    rows = channel_rows(Consumption=np.where(is_estimate, np.nan, KWH), Estimated=np.where(is_estimate, KWH, np.nan))
    assert_holds(read(save(tmp_path / "a.csv", ["meter,time,type,kwh", *rows[1:]])), KWH)


@pytest.mark.parametrize(
    ("into", "out"), [("Bezug (kWh)", "Lieferung (kWh)"), ("Bezug HT", "Abgabe HT"), ("kWh A", "kWh B")]
)
def test_a_column_that_may_be_export_is_neither_left_out_nor_added(tmp_path, into, out):
    path = save(tmp_path / "a.csv", [f"meter,time,{into},{out}", *long_rows(KWH, form="{id},{s},{v},0.01")])
    with pytest.raises(InputError, match=r"does not say what.*'export': 'NAME'"):
        read(path)
    assert_holds(read(path, columns={"export": out}), KWH - 0.01)
    assert_holds(read(path, columns={"value": into}), KWH)


@pytest.mark.parametrize(("header", "form"), [("time,kwh", "{s},{v}"), ("time,Wh", "{s},{wh}"), ("end,kwh", "{e},{v}")])
def test_overlapping_files_count_each_reading_once(tmp_path, header, form):
    save_long(tmp_path / "a.csv", KWH[:, :200])
    late = np.where(np.arange(KWH.shape[1]) >= 150, KWH, np.nan)
    save(tmp_path / "b.csv", [f"meter,{header}", *long_rows(late, form=f"{{id}},{form}")])
    load = read(tmp_path)
    assert_holds(load, KWH)
    assert load.inspection.total_kwh == pytest.approx(KWH.sum())
    assert findings(load)["duplicates"].count == 100


@pytest.mark.parametrize("header", ["Verbrauch in 1/1000 kWh", "energy (0.001 kWh)", "kWh x 1000", "kWh*1000"])
def test_a_scaled_unit_is_refused_until_it_is_named(tmp_path, header):
    path = save(tmp_path / "a.csv", [f"meter,time,{header}", *long_rows(KWH, form="{id},{s},{wh}")])
    with pytest.raises(InputError, match=r"scales its unit.*`unit`"):
        read(path)
    assert_holds(read(path, unit="wh"), KWH)


def test_an_interval_after_the_unit_is_no_scale(tmp_path):
    assert_holds(read(save(tmp_path / "a.csv", ["meter,time,kWh/10 min", *long_rows(KWH)])), KWH)


def test_a_conflict_is_reported_and_settled_the_same_in_any_order(tmp_path):
    rows = [*long_rows(KWH), "M1,2024-01-16 10:00:00,0.001"]
    for ordered in (rows, rows[::-1]):
        load = read(save(tmp_path / "a.csv", ["meter,time,kwh", *ordered]))
        assert_holds(load, KWH)
        assert "1 (meter M1 at 2024-01-16 10:00)" in findings(load)["conflicts"].message


def test_files_that_disagree_throughout_are_refused(tmp_path):
    save_long(tmp_path / "a.csv", KWH)
    save_long(tmp_path / "b.csv", KWH / 2)
    with pytest.raises(InputError, match=r"b\.csv.*disagrees"):
        read(tmp_path)


def test_load_that_climbs_for_a_few_hours_is_not_taken_for_a_register(tmp_path):
    kwh = np.arange(10, 30)[None] / 100
    assert read(save_long(tmp_path / "a.csv", kwh)).inspection.total_kwh == pytest.approx(kwh.sum())
