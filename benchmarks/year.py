"""Seasons, class profiles and target lists, on a year of London homes. Each trial has its own noise and split."""

import os
import tempfile
from dataclasses import replace

import numpy as np

import loadmesh
from tests.data import real

CLOCK = {"timezone": "Europe/London", "utc": True}
HELD_OUT, TRIALS = 900, 10


def part(load, rows):
    return replace(load, meter_ids=np.array(load.meter_ids)[rows].tolist(), hourly=load.hourly[rows])


def fit(sites, **options):
    with tempfile.TemporaryDirectory() as os.environ["XDG_CONFIG_HOME"]:
        return loadmesh.simulate(sites, holidays="GB-ENG", **options).model.at_site("GB-ENG")


def swings(load):
    month = (np.datetime64(load.first_day) + np.arange(load.hourly.shape[1])).astype("M8[M]").astype(int) % 12
    winter, summer = (np.ma.masked_invalid(load.hourly[:, np.isin(month, m)]) for m in ((11, 0, 1), (5, 6, 7)))
    return np.ma.log(winter.mean(axis=(1, 2)) / summer.mean(axis=(1, 2))).filled(np.nan)


def errors(model, homes):
    """Of the hourly sum, from labels and annual kWh: by segment; by one profile for all; by the table alone."""
    segments, read = model.classify(homes).segments, ~np.isnan(homes.hourly).reshape(-1, 8760)
    kw = np.nan_to_num(homes.hourly).reshape(-1, 8760)
    smooth = model.model_copy(update={"class_profiles": model.class_profiles.model_copy(update={"daily": {}})})
    own, table = (each.profiles(2013).kwh.to_numpy().reshape(model.k, -1) for each in (model, smooth))
    energy = [segment.customers * segment.daily_kwh for segment in model.segments]

    def error(profiles):
        shares = profiles[segments] * read
        predicted = (kw.sum(axis=1) / shares.sum(axis=1)) @ shares
        return np.abs(predicted - kw.sum(axis=0)).mean() / kw.sum(axis=0).mean()

    return error(own), error(np.tile(np.average(own, axis=0, weights=energy), (model.k, 1))), error(table)


def show(title, shares):
    spans = (
        f"{np.median(each):.1%} ({each.min():.1%} to {each.max():.1%})" for each in np.atleast_2d(np.transpose(shares))
    )
    print(f"{title}: {'; '.join(spans)}", flush=True)


def main():
    sites = {path.name: loadmesh.read(path, **CLOCK) for path in real("london-2013/*")}
    homes = loadmesh.read(real("london-2013/*"), **CLOCK)
    top = (swing := swings(homes)) >= np.nanquantile(swing, 0.9)
    for epsilon in (None, "off"):
        models = [fit(sites, epsilon=epsilon, seed=seed) for seed in range(TRIALS)]
        named = [np.char.find(np.array(m.classify(homes).columns()["segment_name"]), "winter") >= 0 for m in models]
        show(
            f"ε {epsilon or 'default'}, K {[m.k for m in models]}: largest swings named", [n[top].mean() for n in named]
        )
    found = {"default": [], "off": [], "150 homes alone": []}
    for seed in range(TRIALS):
        others = np.array(sorted(set(homes.meter_ids) - set(sites["west"].meter_ids)))
        out = np.random.default_rng(seed).choice(others, HELD_OUT, replace=False)
        rest = {name: part(load, ~np.isin(load.meter_ids, out)) for name, load in sites.items()}
        models = fit(rest), fit(rest, epsilon="off"), fit({"west": sites["west"]}, epsilon="off")
        for trials, model in zip(found.values(), models, strict=True):
            trials.append(errors(model, part(homes, np.isin(homes.meter_ids, out))))
    for name, trials in found.items():
        show(f"Error by segment; by one profile; with no daily detail. {name}", trials)
    for month in range(1, 12):
        now, later = (loadmesh.read(real("london-2013/*"), season=str(m), **CLOCK) for m in (month, month + 1))
        kw = models[1].targets(later, "weekdays 16-19").set_index("meter_id").window_kw
        rankings = (
            models[1].targets(now, "weekdays 16-19").meter_id,
            np.array(now.meter_ids)[np.argsort(-models[1].classify(now).margin)],
            np.array(homes.meter_ids)[np.argsort(-np.nanmean(homes.hourly, axis=(1, 2)))],
        )
        tenths = (
            kw.reindex([m for m in each if m in now.meter_ids][: len(now.meter_ids) // 10]).sum() for each in rankings
        )
        print(f"Month {month + 1}: kW of the top tenth by the list, margin and annual kWh:", *map(round, tenths))


if __name__ == "__main__":
    main()
