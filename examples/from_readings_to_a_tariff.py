"""Three cities share segments, a fourth joins, and one of them tries tariffs. The readings are made up.

Run it as a script, or cell by cell in a notebook, from this folder. It needs pandas.
"""

# %%
import numpy as np
import pandas as pd

import loadmesh


def made_up_city(seed: int, homes: int = 200, days: int = 365) -> pd.DataFrame:
    """A column of hourly kWh for each home. A quarter heat by night in winter, and a quarter are in by day."""
    rng, time = np.random.default_rng(seed), pd.date_range("2025-01-01", periods=24 * days, freq="h", name="timestamp")
    hour, cold = time.hour.to_numpy(), np.cos(2 * np.pi * (time.day_of_year.to_numpy() - 15) / 365).clip(min=0)
    evening = 0.2 + 0.8 * np.exp(-((hour - 19) ** 2) / 6)
    kinds = np.array([evening, evening, evening + 3 * cold * (hour < 6), 0.2 + 0.7 * np.exp(-((hour - 12) ** 2) / 16)])
    kwh = kinds[rng.integers(4, size=homes)].T * rng.lognormal(0, 0.3, homes) * rng.gamma(6, 1 / 6, (len(time), homes))
    return pd.DataFrame(kwh.round(3), time, [f"home-{seed}-{home}" for home in range(homes)]).reset_index()


cities = {name: made_up_city(seed) for seed, name in enumerate(["north", "south", "east"])}

# %% One private model for all. The new city has only four weeks of readings.
result = loadmesh.simulate(cities, join={"west": made_up_city(3, days=28)}, k=3, holidays="GB-ENG", unit="kwh")
print(result.model)
print(result.labels["west"])
result.save("out")

# %% Each segment's load in every hour of a later year, for a customer of 1,000 kWh.
profiles = result.model.profiles(2028, timezone="Europe/London", holidays="GB-ENG")
print(profiles.pivot_table("kwh", profiles.timestamp.dt.month, "segment", "sum").round())

# %% Who would win in the north, and whom to ask first to move load. A site's own copy of the model has its calendar.
north = result.labels["north"].model
bills = north.bills(cities["north"], "tariffs.toml", revenue_neutral=True, unit="kwh")
print(bills.by_segment[["tariff", "segment_name", "winners", "losers", "revenue_change_percent"]])
targets = north.targets(cities["north"], "winter weekdays 16-19", unit="kwh")
print(targets.head())
