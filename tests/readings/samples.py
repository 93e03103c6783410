"""Known readings, and ways to write them."""

from datetime import datetime, timedelta

import numpy as np

MONDAY = datetime(2024, 1, 15)


def energy(meters=1, days=3, step=30, seed=0):
    """kWh to the watt-hour, (meters, intervals), never zero."""
    return np.random.default_rng(seed).integers(50, 900, (meters, days * 1440 // step)) / 1000


def stamps(count, step=30, start=MONDAY):
    return [start + timedelta(minutes=step * n) for n in range(count)]


def hourly(kwh, step=30):
    return kwh.reshape(len(kwh), -1, 24, 60 // step).sum(axis=3)


def long_rows(kwh, step=30, start=MONDAY, form="{id},{s},{v}"):
    """`form` may use id, the interval's start s and end e, its number n in the day from 1, and its kWh v or Wh wh."""
    return [
        form.format(
            id=f"M{meter}",
            s=s,
            e=s + timedelta(minutes=step),
            n=(s.hour * 60 + s.minute) // step + 1,
            v=v,
            wh=round(v * 1000),
        )
        for meter, values in enumerate(kwh)
        for s, v in zip(stamps(len(values), step, start), values, strict=True)
        if not np.isnan(v)
    ]


def save(path, lines, encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes("".join(f"{line}\n" for line in lines).encode(encoding))
    return path


def save_long(path, kwh, step=30, start=MONDAY):
    return save(path, ["meter_id,timestamp,kwh", *long_rows(kwh, step, start)])


def save_wide(path, columns, step=30):
    """`columns` has each header's values."""
    values = np.round(list(columns.values()), 3).T
    rows = [f"{s},{','.join(map(str, row))}" for s, row in zip(stamps(len(values), step), values, strict=True)]
    return save(path, [f"time,{','.join(columns)}", *rows])


def findings(load):
    return {finding.name: finding for finding in load.inspection.findings}


def assert_holds(load, kwh, step=30, start=MONDAY):
    assert (load.inspection.first, load.inspection.interval_minutes) == (start, step)
    np.testing.assert_allclose(load.hourly, hourly(kwh, step), rtol=1e-5, atol=1e-5)
