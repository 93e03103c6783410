"""The cache, threads, many meters and Dask."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from dataclasses import asdict

import numpy as np
import pyarrow as pa
import pytest

from loadmesh import errors
from loadmesh.compute import threads
from loadmesh.errors import InputError
from loadmesh.readings import reader
from loadmesh.readings.formats import text_table
from loadmesh.readings.reader import read
from loadmesh_cli.options.spelling import as_flag
from tests.readings.samples import MONDAY, assert_holds, energy, findings, hourly, long_rows, save, save_long

KWH = energy(6, 8)


def assert_same(one, other):
    np.testing.assert_equal(asdict(one), asdict(other))


@pytest.fixture
def site(tmp_path):
    """Overlapping files, with a register whose decimals float32 cannot hold, and a bad row."""
    register = 1e7 + energy(1, 8).cumsum(axis=1).round(3)
    rows = [*long_rows(KWH), *long_rows(register, form="R,{s},{v}"), "M0,never,1"]
    for number in range(8):
        save(tmp_path / "site" / f"{number}.csv", ["meter,time,kwh", *rows[340 * number : 340 * number + 400]])
    return tmp_path / "site"


@pytest.fixture
def reads(monkeypatch):
    names, reduce_file = [], reader.reduce_file
    monkeypatch.setattr(reader, "reduce_file", lambda path, *rest: names.append(path.name) or reduce_file(path, *rest))
    return names


def test_an_unchanged_file_is_not_read_twice(site, tmp_path, reads):
    cache, period = tmp_path / "cache", {"start": "2024-01-20"}
    fresh, part = read(site), read(site, **period)
    assert_same(read(site, cache=cache), fresh)
    reads.clear()
    assert_same(read(site, cache=cache), fresh)
    np.testing.assert_array_equal(read(site, cache=cache, **period).hourly, part.hourly)
    assert reads == []
    assert {entry.stat().st_mode & 0o777 for entry in cache.iterdir()} == {0o600}


def test_a_changed_file_or_option_is_read_again_and_a_removed_one_forgotten(site, tmp_path, reads):
    read(site, cache=tmp_path / "cache")
    reads.clear()
    (site / "7.csv").unlink()
    save(site / "0.csv", ["meter,time,kwh", *long_rows(KWH[:1], form="new,{s},{v}")])
    load = read(site, cache=tmp_path / "cache")
    assert (reads, len(list((tmp_path / "cache").iterdir()))) == (["0.csv"], 7)
    assert_same(load, read(site))
    assert read(site, cache=tmp_path / "cache", unit="wh").inspection.total_kwh == pytest.approx(
        load.inspection.total_kwh / 1000, abs=1e-3
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data[:-9],
        lambda data: data[:-9] + b"x" + data[-8:],
        lambda data: b"v0" + data,
        lambda data: data[:60],
    ],
)
def test_a_damaged_cache_entry_is_read_again(tmp_path, damage):
    path = save_long(tmp_path / "a.csv", KWH)
    read(path, cache=tmp_path / "cache")
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(damage(entry.read_bytes()))
    assert_holds(read(path, cache=tmp_path / "cache"), KWH)


def test_the_result_does_not_depend_on_threads_or_blocks(site, monkeypatch):
    expected = read(site)
    monkeypatch.setattr(text_table, "BLOCK_BYTES", 300)
    for count in (1, 5):
        monkeypatch.setattr(threads, "_count", count)
        assert_same(read(site), expected)


def test_many_meters_in_any_order_keep_their_own_readings():
    kwh = energy(20_000, 2, 60)
    meter, slot = np.divmod(np.random.default_rng(0).permutation(kwh.size), 48)
    times = np.datetime64(MONDAY, "s") + slot * 3600
    load = read(pa.table({"id": np.char.zfill(meter.astype(str), 30), "time": times, "kwh": kwh[meter, slot]}))
    np.testing.assert_allclose(load.hourly, hourly(kwh, 60), rtol=1e-6)


def test_reading_starts_no_thread_on_import_and_loads_no_data_frame_library(site):
    script = (
        "import sys, threading; from loadmesh.readings.reader import read; assert threading.active_count() == 1;"
        "read(sys.argv[1]); assert not {'pandas', 'polars', 'distributed', 'sklearn'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, site], check=True, timeout=120)


@pytest.fixture(scope="module")
def cluster():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(processes=True, **settings) as cluster, distributed.Client(cluster) as client:
        yield client


def test_dask_gives_the_same_load_even_if_a_worker_is_killed_at_work(site, cluster, reads):
    expected, address = read(site), cluster.scheduler.address
    pids, killed = cluster.run(os.getpid), []

    def kill_a_busy_worker():
        deadline = time.monotonic() + 30
        while not killed and time.monotonic() < deadline:
            killed.extend([pids[worker] for worker, tasks in cluster.processing().items() if tasks][:1])
        os.kill(killed[0], signal.SIGKILL)

    reads.clear()
    (killer := threading.Thread(target=kill_a_busy_worker)).start()
    load = read(site, dask=address)
    killer.join()
    assert killed[0] not in cluster.run(os.getpid, on_error="ignore").values()
    assert_same(load, expected)
    assert_same(read(site, dask=address), expected)
    assert reads == []


def test_dask_waits_for_a_slow_transfer(tmp_path, cluster):
    def slow_down(dask_worker):
        async def get_data(comm, **request):
            dask_worker.handlers["get_data"] = dask_worker.get_data
            dask_worker.slow_transfers = 1
            await asyncio.sleep(2.5)
            answer = await dask_worker.get_data(comm, **request)
            dask_worker.slow_transfers = 0
            return answer

        dask_worker.handlers["get_data"] = get_data

    cluster.run(slow_down)
    assert_holds(read(save_long(tmp_path / "a.csv", KWH), dask=cluster.scheduler.address), KWH)
    assert not any(cluster.run(lambda dask_worker: getattr(dask_worker, "slow_transfers", 0)).values())


def test_dask_passes_on_what_is_wrong_with_a_file(tmp_path, cluster):
    with pytest.raises(InputError, match=r"a\.csv: the column 'kwh' has no numbers"):
        read(save(tmp_path / "a.csv", ["time,kwh", "2024-01-01 00:00,high"]), dask=cluster.scheduler.address)


def test_cached_findings_and_a_workers_refusal_name_options_as_this_caller_does(tmp_path, cluster, monkeypatch):
    path = save(tmp_path / "a.csv", ["id,time,value", *long_rows(KWH)])
    assert "columns={" in findings(read(path, cache=tmp_path / "cache"))["columns"].message
    monkeypatch.setattr(errors, "_spelling", as_flag)
    assert "--column ROLE=NAME" in findings(read(path, cache=tmp_path / "cache"))["columns"].message
    with pytest.raises(InputError, match="for --column"):
        read(path, columns={"value": "absent"}, dask=cluster.scheduler.address)


@pytest.mark.parametrize(
    ("address", "is_allowed"),
    [("tcp://10.0.0.5:8786", False), ("dask:8786", False), ("tls://dask:8786", True), ("127.0.0.1:8786", True)],
)
def test_dask_needs_tls_off_loopback(address, is_allowed):
    from loadmesh.readings.dask_cluster import checked_address

    if is_allowed:
        assert checked_address(address).endswith(address)
    else:
        with pytest.raises(InputError, match="only over TLS"):
            checked_address(address)
