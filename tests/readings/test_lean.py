"""Readings that wait on disk give the same load as those in memory."""

import tempfile
from dataclasses import fields
from datetime import date, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loadmesh.analysis.run_readings import read_for_run
from loadmesh.errors import LoadmeshError
from loadmesh.readings import reader, scratch
from loadmesh.readings.clean import hourly
from loadmesh.readings.formats import text_table
from loadmesh.readings.grid import jury, merging, packed_rows, storage
from loadmesh.readings.options import ReadOptions
from loadmesh.readings.reader import read, read_lean
from loadmesh.readings.scratch import StoredRows
from tests.readings.samples import energy, long_rows, save

PLAIN = ReadOptions()


@pytest.fixture
def spill(monkeypatch):
    def start():
        for module, name, value in (
            (storage, "IDLE_VALUES", 500),
            (storage, "_IDLE_VALUES_A_SERIES", 0),
            (merging, "LEAST_ADOPTED", 0),
            (hourly, "IN_MEMORY_BYTES", 0),
            (text_table, "BLOCK_BYTES", 20_000),
        ):
            monkeypatch.setattr(module, name, value)

    return start


def assert_same(lean, whole):
    for field in fields(whole):
        own, expected = getattr(lean, field.name), getattr(whole, field.name)
        np.testing.assert_equal(own[:] if isinstance(own, StoredRows) else own, expected, err_msg=field.name)


def drawn_files(folder, rng):
    """Homes, a register, whole Wh and long decimals, with gaps, over a change of the clock, cut up in any way."""
    meters, slots = 12, 48 * 9
    values = rng.gamma(2, 0.1, (meters, slots)).round(3)
    values[0], values[1], values[2] = 1e6 + values[0].cumsum(), 1000 * values[1], rng.gamma(2, 0.1, slots)
    times = np.datetime64("2023-10-24T00:00") + 30 * np.arange(slots)
    meter, slot = np.nonzero(rng.random(values.shape) > 0.01)
    again = np.flatnonzero((slot // 2 == 5 * 24 + 2) | (rng.random(len(slot)) < rng.choice([0, 0.02])))
    rows = np.concatenate([np.arange(len(slot)), again])
    by_time, by_meter = rng.integers(1, 5, 2)
    files = slot[rows] * by_time // slots * by_meter + meter[rows] % by_meter
    files[len(slot) :] = np.where(rng.random() < 0.5, files[len(slot) :], 99)
    for file in np.unique(files):
        own = rows[files == file]
        own = own[np.argsort([meter[own], slot[own], rng.random(len(own))][rng.integers(3)], kind="stable")]
        lines = (f"M{m},{times[s]},{values[m, s]:.9g}" for m, s in zip(meter[own], slot[own], strict=True))
        save(folder / f"{rng.integers(1 << 30)}.csv", ["meter,time,kwh", *lines])


@pytest.mark.parametrize("seed", range(12))
def test_any_cut_and_order_of_files_gives_the_same_load_from_disk_and_from_the_cache(tmp_path, spill, seed):
    drawn_files(site := tmp_path / "site", np.random.default_rng(seed))
    keep = [False, True, "metered"][seed % 3]
    expected = read(site, keep_intervals=keep)
    spill()
    for cache in (None, tmp_path / "cache", tmp_path / "cache"):
        load = read_lean(site, PLAIN, keep, cache)
        assert isinstance(load.hourly, StoredRows)
        assert_same(load, expected)


def test_packing_loses_nothing_and_takes_two_bytes_for_a_usual_reading():
    rng = np.random.default_rng(0)
    usual = rng.normal(0, 5, 640).round(3).astype(np.float32)
    rows = np.array(
        [usual, (1000 * usual).round(), rng.random(640, np.float32), 1e7 + usual.astype(float), usual * np.nan]
    )
    rows[rng.random(rows.shape) < 0.1] = np.nan
    words, ends = np.empty(5 * packed_rows.most_words(640), np.int64), np.empty(5, np.int64)
    packed_rows.pack(rows, 0, words, ends)
    starts, places, out = np.append(0, ends[:-1]), rng.permutation(640).astype(np.int32), np.zeros_like(rows)
    assert (8 * (ends - starts) // 640).tolist() == [2, 2, 4, 8, 0]
    assert packed_rows.unpack(words, np.array([range(5), starts, ends, range(5)]), places, places.copy(), out)
    np.testing.assert_array_equal(out[:, places], rows)


def test_memory_holds_only_the_part_of_a_file_that_is_being_read(tmp_path, spill, monkeypatch):
    spill()
    held, added = [], storage.Storage.added
    monkeypatch.setattr(storage.Storage, "added", lambda own, *sizes: held.append(len(own.slabs)) or added(own, *sizes))
    rows = sorted(long_rows(energy(10, 120)), key=lambda row: row.split(",")[1])
    assert len(read_lean(save(tmp_path / "a.csv", ["meter,time,kwh", *rows]), PLAIN).meter_ids) == 10
    assert max(held) < 120 * 48 / 64 / 4


def test_damage_among_the_cached_readings_is_found_and_the_file_read_again(tmp_path):
    path = save(tmp_path / "a.csv", ["meter,time,kwh", *long_rows(energy(6, 8))])
    expected = read(path, cache=tmp_path / "cache")
    (entry,) = (tmp_path / "cache").iterdir()
    whole = entry.read_bytes()
    for place in range(0, whole.index(b'{"meters"'), 211):
        entry.write_bytes(whole[:place] + bytes([whole[place] ^ 4]) + whole[place + 1 :])
        assert_same(read(path, cache=tmp_path / "cache"), expected)
        assert entry.read_bytes() == whole


@pytest.mark.parametrize("is_large", [False, True])
def test_an_erased_meter_is_in_neither_the_load_nor_the_cache(tmp_path, spill, is_large):
    others, own = list(long_rows(energy(3, 8))), list(long_rows(np.full((1, 384), 7.654), form="Gone-1,{s},{v}"))
    path = save(tmp_path / "a.csv", ["meter,time,kwh", *own, own[0].replace("7.654", "7.6"), *others])
    expected = read(save(tmp_path / "b.csv", ["meter,time,kwh", *others]))
    if is_large:
        spill()
    for _ in range(2):
        load = read_lean(path, PLAIN, cache=tmp_path / "cache", is_erased="Gone-1".__eq__)
        assert (load.meter_ids, load.excluded, load.inspection.meters) == (expected.meter_ids, {}, 3)
        np.testing.assert_array_equal(load.hourly[:], expected.hourly)
        assert "Gone" not in load.inspection.model_dump_json()
    (kept,) = (entry.read_bytes() for entry in (tmp_path / "cache").iterdir())
    assert b"Gone" not in kept and np.full(4, 7654, np.int16).tobytes() not in kept


@pytest.mark.parametrize("panel", [5, 2048])
def test_a_run_takes_the_latest_twelve_months_in_one_pass_over_the_files(tmp_path, monkeypatch, panel):
    kwh, first = np.random.default_rng(0).gamma(2, 0.2, (20, 24 * 425)).round(3), date(2023, 1, 1)
    meter, hour = np.indices(kwh.shape).reshape(2, -1)
    table = {"meter": np.char.add("M", meter.astype(str)), "time": np.datetime64(first, "s") + 3600 * hour}
    pq.write_table(pa.table(table | {"kwh": kwh.ravel()}), path := tmp_path / "a.parquet")
    reads, reduce_file = [], reader.reduce_file
    monkeypatch.setattr(reader, "reduce_file", lambda *given: reads.append(1) or reduce_file(*given))
    monkeypatch.setattr(jury, "_PANEL", panel)
    load, months = read_for_run(path, PLAIN)
    assert (load.first_day, load.last_day) == (date(2023, 3, 1), first + timedelta(424))
    assert (len(months), len(load.meter_ids), load.excluded, len(reads)) == (12, 20, {}, 1)
    np.testing.assert_array_equal(load.hourly, read(path, start=load.first_day, end=load.last_day).hourly)


def test_a_full_disk_is_named(tmp_path, spill, monkeypatch):
    spill()
    monkeypatch.setattr(scratch.tempfile, "TemporaryFile", lambda **_: open("/dev/full", "r+b", 0))  # noqa: SIM115, PTH123
    with pytest.raises(LoadmeshError, match=f"need room in {tempfile.gettempdir()}.*No space.*TMPDIR"):
        read_lean(save(tmp_path / "a.csv", ["meter,time,kwh", *long_rows(energy(6, 8))]), PLAIN)


def days_of(meter, first, count, channel="1.8.0", seed=0):
    times = np.datetime64(first, "h") + np.arange(24 * count)
    kwh = np.random.default_rng([seed, *meter.encode()]).gamma(2, 0.2, len(times))
    return [f"{meter},{time}:00,{channel},{value:.3f}" for time, value in zip(times, kwh, strict=True)]


@pytest.mark.parametrize("is_cached", [False, True])
@pytest.mark.parametrize("period", [{}, {"start": "2023-12-01", "end": "2023-12-31"}])
def test_what_happened_before_a_runs_period_excludes_no_meter(tmp_path, is_cached, period):
    stayers = [f"M{number}" for number in range(8)]
    rows = [row for number in range(300 * bool(period)) for row in days_of(f"A{number}", "2022-02-01", 1)[:13]]
    rows += [row for meter in stayers for row in days_of(meter, "2022-02-01", 20)]
    rows += [row for meter in stayers[1:] for row in days_of(meter, "2023-12-01", 20)]
    rows += [row for seed, part in enumerate(("1.8.1", "1.8.2")) for row in days_of("M0", "2023-12-01", 20, part, seed)]
    rows += days_of("M1", "2022-02-01", 20, seed=1) + days_of("M2", "2023-12-01", 20, seed=1)
    path = save(tmp_path / "a.csv", ["meter,time,obis,kwh", *rows])
    for _ in range(1 + is_cached):
        load, _ = read_for_run(path, ReadOptions(cumulative=False, **period), tmp_path / "cache" if is_cached else None)
        assert (load.meter_ids, load.excluded["M2"]) == (["M0", "M1", *stayers[3:]], "contradictory rows")


def test_the_look_at_a_sites_months_frees_no_readings(tmp_path, monkeypatch):
    monkeypatch.setattr(hourly, "_WAVE", 2048)
    rows = [row for n in range(10) for day in ("2022-02-01", "2023-12-01") for row in days_of(f"M{n}", day, 10)]
    rows += [f"B{number},2023-12-01T00:00,1.8.0," for number in range(2100)] + days_of("Z", "2023-12-01", 10)
    assert len(read_for_run(save(tmp_path / "a.csv", ["meter,time,obis,kwh", *rows]), PLAIN)[0].meter_ids) == 11


def test_a_cache_from_before_an_erasure_is_cleared_of_the_meter(tmp_path):
    path = save(
        tmp_path / "a.csv",
        ["meter,time,obis,kwh", *days_of("Stays", "2023-12-01", 8), *days_of("Gone", "2023-12-01", 8)],
    )
    assert read_lean(path, PLAIN, cache=tmp_path / "cache").meter_ids == ["Gone", "Stays"]
    assert read_lean(path, PLAIN, cache=tmp_path / "cache", is_erased="Gone".__eq__).meter_ids == ["Stays"]
    assert not any(b"Gone" in entry.read_bytes() for entry in (tmp_path / "cache").iterdir())
