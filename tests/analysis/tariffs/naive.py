"""Bills by a plain loop over the readings, and readings to try it on. It shares no code with the product."""

from calendar import monthrange
from collections import defaultdict
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

LONDON = ZoneInfo("Europe/London")
BANK_HOLIDAYS = {date(2024, 3, 29), date(2024, 4, 1)}
TARIFF = {
    "name": "Everything",
    "price": 0.2431,
    "standing_charge": 0.5335,
    "export_price": 0.081,
    "rates": [
        {"when": "23:30-06:30", "price": 0.1207},
        {"when": "weekdays 16-19", "price": 0.4113, "export_price": 0.25},
        {"when": "nov-mar weekdays 16-19", "price": 0.5509},
    ],
    "demand": [{"price": 3.17}, {"when": "weekdays 7-20", "price": 1.9, "minutes": 60}],
}


def naive_bills(readings):
    """Under TARIFF, from (meter, local start, kWh imported, kWh exported) for each half-hour."""
    bills, days, peaks, hours = defaultdict(float), defaultdict(set), defaultdict(float), defaultdict(float)
    for meter, start, imported, exported in readings:
        works = start.weekday() < 5 and start.date() not in BANK_HOLIDAYS
        price, export_price = 0.2431, 0.081
        if not 6.5 <= start.hour + start.minute / 60 < 23.5:
            price = 0.1207
        if works and 16 <= start.hour < 19:
            price, export_price = 0.5509 if start.month in (11, 12, 1, 2, 3) else 0.4113, 0.25
        bills[meter] += price * imported - export_price * exported
        month = meter, start.year, start.month
        days[month].add(start.day)
        peaks[month] = max(peaks[month], 2 * imported)
        if works and 7 <= start.hour < 20:
            hours[month, start.day, start.hour] += imported
    for month, read in days.items():
        daytime = max((kwh for (own, _, _), kwh in hours.items() if own == month), default=0)
        part = len(read) / monthrange(*month[1:])[1]
        bills[month[0]] += 0.5335 * len(read) + (3.17 * peaks[month] + 1.9 * daytime) * part
    return dict(bills)


def half_hours(first, days=16, homes=12, seed=0):
    """Every other home has solar panels. There are gaps, and one home lacks two whole days."""
    rng = np.random.default_rng(seed)
    midnight = datetime(first.year, first.month, first.day, tzinfo=LONDON).astimezone(UTC)
    starts = [(midnight + timedelta(minutes=30 * i)).astimezone(LONDON) for i in range(48 * days)]
    readings = []
    for home in range(homes):
        for i, start in enumerate(starts):
            flows = rng.gamma(4, 0.1), home % 2 * rng.uniform(0, 1.2) * (9 <= start.hour < 18)
            if rng.random() > 0.01 and not (home == 3 and 96 <= i < 192):
                readings.append((f"home-{home:02}", start, *(round(flow, 3) for flow in flows)))
    return readings


def as_table(readings, stamp=datetime.isoformat, signed=False):
    meters, starts, imported, exported = zip(*readings, strict=True)
    values = {"kwh": np.subtract(imported, exported)} if signed else {"import_kwh": imported, "export_kwh": exported}
    return pa.table({"meter_id": meters, "timestamp": list(map(stamp, starts)), **values})
