"""The readings behind the stored files. Whole numbers and SHAKE-128 make them, so no library's version moves them.

The archive holds each file's hash: nothing here can change without making the archive again.
"""

import hashlib
from datetime import datetime, timedelta
from itertools import combinations

FOUNDERS = {"aarau": 240, "basel": 220, "chur": 200}
NEWCOMER = "davos"
SITES = FOUNDERS | {NEWCOMER: 120}
# Each planted type's busy hours, and its Wh in them on a working day and at the weekend.
TYPES = [
    (range(17, 22), 1100, 1000),
    (range(0, 5), 1700, 1700),
    (range(8, 17), 1500, 100),
    (range(5, 9), 1600, 1400),
]
_STAMPS = [f"{datetime(2024, 1, 8) + timedelta(hours=hour):%Y-%m-%d %H:%M}" for hour in range(7 * 24)]


def planted_type(meter_id):
    return int(meter_id.rpartition("-")[2]) % len(TYPES)


def write_all(folder):
    """Write every file, and return their hashes by name."""
    texts = {name: _site(name, count, cooling=100 * (name == NEWCOMER)) for name, count in SITES.items()}
    texts |= {"town": _site("town", 80), "mixed": _mixed(), "plant": _plant(), "table": _table()}
    folder.mkdir()
    for name, text in texts.items():
        (folder / f"{name}.csv").write_bytes(text.encode())
    return {name: hashlib.sha256(text.encode()).hexdigest() for name, text in texts.items()}


def _draws(key, count):
    """Numbers from 0 to 255."""
    return hashlib.shake_128(key.encode()).digest(count)


def _week(meter_id, cooling=0):
    """Wh in each hour from a Monday."""
    busy, *heights = TYPES[planted_type(meter_id)]
    size, height, *noise = _draws(meter_id, 2 + len(_STAMPS))
    for index, draw in enumerate(noise):
        day, hour = divmod(index, 24)
        usual = 250 + (hour in busy) * heights[day >= 5] * (400 + height) // 528 + (12 <= hour < 18) * cooling
        yield usual * (128 + size) * (400 + draw) // (256 * 528)


def _csv(meters):
    lines = (
        f"{meter_id},{stamp},{wh // 1000}.{wh % 1000 // 10:02}\n"
        for meter_id, week in meters.items()
        for stamp, wh in zip(_STAMPS, week, strict=True)
    )
    return "meter_id,timestamp,kwh\n" + "".join(lines)


def _site(name, customers, cooling=0):
    return _csv({(meter_id := f"{name}-{number:03}"): _week(meter_id, cooling) for number in range(customers)})


def _mixed():
    """Customers at every step between two types. Only near a border does a small change to a rule move a label."""
    meters = {}
    for first, second in combinations(range(len(TYPES)), 2):
        ends = list(zip(_week(f"end-{first}"), _week(f"end-{second}"), strict=True))
        for share in range(20, 81, 3):
            meters[f"mixed-{first}{second}{share}"] = [(a * share + b * (100 - share)) // 100 for a, b in ends]
    return _csv(meters)


def _plant():
    """Lines of different sizes, which work at a third on Saturday and stand still on Sunday."""
    shares = [30, 30, 30, 30, 30, 10, 1]
    weeks = {f"line-{4 * number + 1:03}": number + 1 for number in range(8)}
    return _csv(
        {
            meter_id: [wh * size * shares[index // 24] for index, wh in enumerate(_week(meter_id))]
            for meter_id, size in weeks.items()
        }
    )


def _table():
    lines = ["customer_id,region,monthly_spend,contract_capacity,arrears\n"]
    for number in range(90):
        centre = [(900, 300, 100), (3000, 400, 900), (1500, 1800, 200)][number % 3]
        values = [middle + draw for middle, draw in zip(centre, _draws(f"row-{number}", 3), strict=True)]
        lines.append(f"C{number:04},north,{','.join(f'{value // 10}.{value % 10}' for value in values)}\n")
    return "".join(lines)
