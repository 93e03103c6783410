"""One customer cannot change what is read for another."""

from datetime import date, datetime, timedelta

import numpy as np
import pytest

from loadmesh.errors import InputError
from loadmesh.readings.reader import read
from tests.readings.samples import energy, findings, long_rows, save, save_long, stamps

# Each has a change of the clock in Europe on its third day.
FIRST_DAYS = [datetime(2023, 10, 27), datetime(2024, 3, 29)]
# A header, and a row with start s, end e, last minute l and period n.
SITES = [
    ("meter,time,kwh", "{id},{s:%F %T},{v}"),
    ("meter,time,kwh", "{id},{e:%F %T},{v}"),
    ("meter,time,value", "{id},{e:%d/%m/%Y %H:%M},{v}"),
    ("meter,time,kW", "{id},{s:%m/%d/%Y %H:%M},{v}"),
    ("meter,time,kwh", "{id},{l:%F %H:%M},{v}"),
    ("meter,date,period,kwh", "{id},{s:%F},{n},{v}"),
    ("meter,date,time,kwh", "{id},{s:%F},{e:%H:%M},{v}"),
    ("meter,time,kwh", "{id},{e:%FT%T}+01:00,{v}"),
]


def rows(form, meter, starts, step, values):
    after, numbers = timedelta(minutes=step), [int((s.hour * 60 + s.minute) / step) + 1 for s in starts]
    return [
        form.format(id=meter, s=s, e=s + after, l=s + after - timedelta(minutes=1), n=n, v=v)
        for s, n, v in zip(starts, numbers, values, strict=True)
    ]


def honest(rng, form, first):
    """Three to five meters. The last has about as many readings as it needs."""
    step, is_register, lines = int(rng.choice([30, 60])), "kW" not in form and rng.random() < 0.25, []
    starts = stamps(5 * 1440 // step, step, first)
    night = [s for s in starts if (s - first).days == 2 and s.hour == 2]
    starts = sorted(starts + night) if first.month == 10 else [s for s in starts if s not in night]
    for meter in range(count := rng.integers(3, 6)):
        own = starts[: int(len(starts) * rng.uniform(0.4, 0.9))] if meter == count - 1 else starts
        kwh = rng.integers(50, 900, len(own)) / 1000
        lines += rows(form, f"M{meter}", own, step, (1000 + kwh.cumsum()).round(3) if is_register else kwh)
    return lines


def wild(rng, form, first):
    step, count = float(rng.choice([1 / 6, 1, 7, 15, 60, 1440])), int(rng.choice([1, 30, 600, 3000]))
    shift = timedelta(
        days=int(rng.choice([0, 0, 2, -3, 4, -400, 12_000, -30_000, 10**6])), minutes=int(rng.choice([0, 15, 113]))
    )
    starts = [first + shift + timedelta(minutes=step * n) for n in range(count)] * int(rng.choice([1, 1, 2]))
    noise = rng.random(len(starts)).round(3)
    values = [noise, -noise, 1e12 * noise, 1e40 * noise, noise.cumsum().round(3), 0 * noise, np.inf + noise]
    values += [[20240115] * len(starts), [""] * len(starts), range(len(starts))]
    form = form.replace("%T}", "%T}" + rng.choice(["", "", "-11:00"])) if "+" not in form else form
    return rows(form, "wild", starts, step, values[rng.integers(len(values))])


@pytest.mark.parametrize("seed", range(120))
def test_one_wild_meter_changes_no_other_row_and_no_fact_about_the_site(tmp_path, seed):
    rng = np.random.default_rng(seed)
    (header, form), first = SITES[seed % len(SITES)], FIRST_DAYS[rng.integers(2)]
    lines, added = honest(rng, form, first), wild(rng, form, first)
    at = int(rng.choice([0, len(lines)]))
    period = {"start": (first - timedelta(int(rng.choice([0, 2])))).date(), "end": (first + timedelta(5)).date()}
    paths = (
        save(tmp_path / "a.csv", [header, *lines]),
        save(tmp_path / "b.csv", [header, *lines[:at], *added, *lines[at:]]),
    )
    before, after = (read(path, keep_intervals=True, **period) for path in paths)
    count = len(before.meter_ids)
    assert count >= 2 and after.meter_ids[:count] == before.meter_ids
    assert after.hourly[:count].tobytes() == before.hourly.tobytes()
    assert after.intervals[:count].tobytes() == before.intervals.tobytes()
    assert {meter: why for meter, why in after.excluded.items() if meter != "wild"} == before.excluded
    assert (after.first_day, after.months) == (period["start"], before.months)
    assert read(paths[1]).months == read(paths[0]).months


@pytest.mark.parametrize("seed", range(12))
def test_one_meters_wild_side_columns_change_no_other_row(tmp_path, seed):
    rng, kwh = np.random.default_rng(seed), energy(3, 14)
    kwh[0, 100:150], kwh[1, 600:] = 0, 0
    lines = [
        f"{row},{'P' if value == 0 else 'A'},{int(value > 0)},{40 if row < 'M1' else 1},"
        for row, value in zip(long_rows(kwh), kwh.ravel(), strict=True)
    ]
    cells = [["P"], ["0", "1"], ["0.001"], ["7.5", "900"], [""], [f"x{n}" for n in range(99)]]
    choices = [cells[rng.integers(len(cells))] for _ in range(4)]
    added = [",".join([row, *map(rng.choice, choices)]) for row in long_rows(energy(1, 14, seed=9), form="X,{s},{v}")]
    header, at = "meter,time,kwh,status,luettu,CT ratio,substitute", seed % 2 * len(lines)
    before = read(save(tmp_path / "a.csv", [header, *lines]))
    after = read(save(tmp_path / "b.csv", [header, *lines[:at], *added, *lines[at:]]))
    assert findings(before)["flagged_missing"].count == 50 + 72
    assert after.hourly[:3].tobytes() == before.hourly.tobytes()


def test_a_meter_reads_the_same_alone_as_among_finer_ones(tmp_path):
    coarse, period = energy(1, 8, 60), {"start": "2024-01-10", "end": "2024-01-31", "keep_intervals": True}
    coarse[0, 50] = 30
    own = long_rows(coarse, 60, form="A,{s},{v}")
    alone = read(save(tmp_path / "a.csv", ["meter,time,kwh", *own]), **period)
    among = read(save(tmp_path / "b.csv", ["meter,time,kwh", *own, *long_rows(energy(3, 16, 15), 15)]), **period)
    assert among.hourly[0].tobytes() == alone.hourly[0].tobytes()
    assert alone.hourly.shape == (1, 22, 24) and "spikes" in findings(alone)


@pytest.mark.parametrize(("spoilt", "finding"), [("X,{s:%F} 00:10,{v}", "contradictory"), ("X,{s},1e30", "bad_rows")])
def test_one_meters_bad_file_is_reported_and_stops_the_read_only_by_itself(tmp_path, spoilt, finding):
    save_long(tmp_path / "a.csv", energy(2))
    path = save(tmp_path / "b.csv", ["meter,time,kwh", *long_rows(energy(), form=spoilt)])
    load = read(tmp_path, cache=tmp_path / "cache")
    assert (load.meter_ids, list(load.excluded)) == (["M0", "M1"], ["X"])
    assert "b.csv" in findings(read(tmp_path, cache=tmp_path / "cache"))[finding].message
    with pytest.raises(InputError, match=r"b\.csv"):
        read(path)


def test_months_are_those_of_the_customers_at_large(tmp_path):
    kwh = energy(5, 120, 60)
    kwh[1:, : 17 * 24] = kwh[2:, 77 * 24 + 1 :] = np.nan
    path = save_long(tmp_path / "a.csv", kwh, 60)
    assert read(path).months == (date(2024, 2, 1), date(2024, 3, 1))
    assert read(path, start="2024-03-10", end="2024-06-30").months == (date(2024, 3, 1),)


def test_a_constant_series_is_set_aside_but_a_flat_load_that_varies_stays(tmp_path):
    kwh = np.full((4, 8 * 48), 0.5)
    kwh[1] += energy(1, 8)[0] // 0.5 / 1000
    kwh[2] = (123456 + 0.137 * np.arange(8 * 48)).round(3)
    kwh[3, :100] = np.nan
    load = read(save_long(tmp_path / "a.csv", kwh))
    assert load.meter_ids == ["M1"]
    assert set(load.excluded.values()) == {"constant: every reading is the same"}
    assert findings(load)["constant_meters"].count == 3
