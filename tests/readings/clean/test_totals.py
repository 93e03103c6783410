import numpy as np
import pytest

from loadmesh.readings.reader import read
from tests.readings.samples import assert_holds, energy, findings, long_rows, save, save_long, save_wide

KWH = energy(6, 8, 60)


@pytest.mark.parametrize(
    "totals",
    [
        {"Trafo 7": KWH.sum(axis=0)},
        {"Feeder total": 1.04 * KWH.sum(axis=0) + energy(1, 8, 60, seed=5)[0]},
        {"Összesen": KWH.sum(axis=0)},
        {"A0": KWH[::2].sum(axis=0), "M3b": KWH[1::2].sum(axis=0), "Z9": KWH.sum(axis=0)},
        {"90001": KWH[[1, 4]].sum(axis=0)},
    ],
    ids=list,
)
@pytest.mark.parametrize("is_wide", [True, False])
def test_a_meter_that_is_the_sum_of_others_is_left_out(tmp_path, totals, is_wide):
    columns = totals | {f"M{n}": row for n, row in enumerate(KWH)}
    if is_wide:
        path = save_wide(tmp_path / "a.csv", columns, 60)
    else:
        rows = [row for name, kwh in columns.items() for row in long_rows([kwh], 60, form=name + ",{s},{v:.3f}")]
        path = save(tmp_path / "a.csv", ["meter,time,kwh", *rows])
    load = read(path)
    assert_holds(load, KWH, 60)
    assert (load.inspection.meters, load.inspection.total_kwh) == (6, pytest.approx(KWH.sum()))
    told = " ".join(findings(load)[name].message for name in {"totals", "not_meters"} & findings(load).keys())
    assert all(name in told for name in totals)


def test_a_total_is_found_though_its_parts_are_rounded_apart_from_it(tmp_path):
    assert list(read(save_long(tmp_path / "a.csv", np.round([*KWH, KWH.sum(axis=0)], 2), 60)).excluded) == ["M6"]


def test_the_sum_of_more_meters_than_hours_is_found(tmp_path):
    kwh = energy(90, 3, 60)
    load = read(save_wide(tmp_path / "a.csv", {f"M{n:02}": row for n, row in enumerate([*kwh, kwh.sum(axis=0)])}, 60))
    assert load.excluded == {"M90": "the sum of other meters"}


def test_meters_that_only_resemble_a_total_stay(tmp_path):
    flat = 1 + energy(3, 8, 60) / 500
    loads = [*KWH[:2], KWH[0], 2 * KWH[0], 6 * KWH[2], flat[0], flat[1], flat[2] + 1]
    rows = long_rows(np.round(loads, 3), 60) + long_rows(KWH[5:], 60, form="Total Fitness,{s},{v}")
    assert read(save(tmp_path / "a.csv", ["meter,time,kwh", *rows])).inspection.usable_meters == 9
