from itertools import groupby

import numpy as np
import pytest

import loadmesh
from loadmesh_cli.simulation.synthetic import write_readings
from tests.analysis.commands import run
from tests.data import real
from tests.services import rows


def test_load_that_can_move_ranks_above_load_that_is_merely_large(model, tmp_path):
    kw = np.ones((4, 14, 48)) * np.array([9, 0.2, 0.2, 0.2])[:, None, None]
    kw[0, :, 20] += 1
    kw[1, :, 33:38] += 2
    kw[2, [0, 7], 33:38] += 5
    kw[3, :, 20:30] -= 3  # solar
    kw[3, :, 33:38] += 0.5
    ids = write_readings(path := tmp_path / "site.parquet", "site", kw)
    ranked = model.targets(path, "winter weekdays 16:30-19")
    assert list(ranked.meter_id) == [ids[i] for i in (1, 2, 3, 0)]
    assert list(ranked.kw_above_base) == [2, 1, 0.5, 0]
    assert list(ranked.reliability) == [1, 0.2, 1, 0]
    assert list(ranked.running_kw) == [2, 3, 3.5, 3.5]


def test_the_command_lists_every_customer(site, tmp_path, capsys):
    out = tmp_path / "targets.csv"
    run(capsys, "target", site.with_name("model.json"), site, "--window", "0-5", "--out", out)
    assert len(rows(out)) == 100
    homes = [row["segment_name"] for row in rows(out) if row["segment_name"] in ("Night heating", "Evening peak")]
    assert [name for name, _ in groupby(homes)] == ["Night heating", "Evening peak"]


def test_the_top_tenth_has_more_in_the_window_next_month_than_by_margin_or_by_energy(model):
    homes = loadmesh.read(real("london/*.parquet"), end="2013-02-03")
    later = model.targets(real("london/*.parquet"), "weekdays 16-19", start="2013-02-04").set_index("meter_id")
    ids, tenth = np.array(homes.meter_ids), len(homes.meter_ids) // 10
    listed, by_margin, by_energy = (
        later.window_kw.reindex(ranked[:tenth]).sum()
        for ranked in (
            model.targets(homes, "weekdays 16-19").meter_id,
            ids[np.argsort(-model.classify(homes).margin)],
            ids[np.argsort(-np.nanmean(homes.hourly, axis=(1, 2)))],
        )
    )
    assert listed >= by_energy > by_margin


def test_a_window_with_no_readings_is_refused(model, site):
    with pytest.raises(loadmesh.InputError, match="from 2024-01-08 to 2024-01-21, have nothing in 'winter'"):
        model.targets(site, "winter", timezone="Australia/Sydney")
