"""One more customer, however extreme, moves no sum by more than its bound.

It starts from raw readings and goes through a real node's own code. The published totals are those of a run without
that customer, so both sites build on the same ones.
"""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from loadmesh.errors import InputError
from loadmesh.features.definition import FeatureSettings
from loadmesh.federation.part import Part
from loadmesh.federation.stages import STAGES
from loadmesh.model.fit_settings import FitSettings
from loadmesh.model.record import Period
from loadmesh.model.run_summary import RunSummary
from loadmesh.privacy.accounting import Terms
from loadmesh.privacy.door import Door
from loadmesh_node.data import SiteData
from loadmesh_node.settings import NodeSettings
from loadmesh_node.site import Site
from loadmesh_node.state import NodeState
from loadmesh_node.task import Publication, Task
from tests.data import ROOT
from tests.synthetic import hourly_load
from tests.year import as_readings, year_of_load

SETTINGS = FitSettings(k=4, epsilon=50)
HOURS = np.arange(28 * 24)
JANUARY, FEBRUARY = np.datetime64("2024-01-01T00"), np.datetime64("2024-02-01T00")
# Each gives a customer's hours from the start of the month, and its readings.
WILD = {
    "a plant": (HOURS, 1e9 * (1 + (HOURS % 24 < 3))),
    "one spike a day": (HOURS, 1e-6 + 1e4 * (HOURS % 24 == 3)),
    "an exporter": (HOURS, 0.01 - 50.0 * (abs(HOURS % 24 - 12) < 4)),
    "next to nothing": (HOURS, 1e-9 * (1 + HOURS % 7)),
    "other years": (np.concatenate([HOURS - 300_000, HOURS, HOURS + 30_000]), np.tile(1.0 + HOURS % 5, 3)),
    "a longer month": (np.arange(-240, 1000), 1.0 + np.arange(1240) % 11),
    "the last week alone": (HOURS[-200:], 1.0 + HOURS[-200:] % 3),
}


class Witness(Door):
    """Keeps the site's clipped sums, and is told the totals if they are `published`."""

    def __init__(self, stage, published=None):
        self.own, self.totals, self.costs = [], [], []

        async def add(kind, words, cost):
            self.totals.append(published[len(self.totals)] if published else words)
            self.costs.append(cost)
            return self.totals[-1]

        super().__init__(add, terms(stage), bytes(32), sites=1, members=1, leads=True)

    async def sum(self, kind, build):
        parts = build()
        self.own += [(kind, rows.bounds, rows.added()) for rows in parts]
        return await super().sum(kind, lambda: parts)


def terms(stage):
    return Terms(SETTINGS.epsilon, STAGES[stage].fraction)


class Member:
    def __init__(self, folder, name, wild=None, cooling=0.0):
        self.name, self._wild, self._cooling, self._file = name, wild, cooling, folder / "readings.parquet"
        (folder / "state").mkdir(parents=True)
        self.settings = settings = NodeSettings.exactly(
            data=str(self._file), state=folder / "state", cache_readings=False, confirm="clock,unit,distance"
        )
        self.site = Site(settings, NodeState(settings.state))
        self.site.labelling.site = name

    def receives(self, month):
        load = hourly_load(160, days=28, cooling=self._cooling, of_new_type=40 * (self._cooling > 0))[0]
        load = load.reshape(len(load), -1)
        load = load * np.random.default_rng(month.astype(int)).lognormal(0, 0.2, load.shape)
        rows = [(f"m{number:03}", HOURS, kwh) for number, kwh in enumerate(load)]
        # Its id sorts first, which moves every other row.
        rows += [("a", *self._wild)] if self._wild else []
        self.write(month, rows)

    def write(self, month, rows):
        columns = {
            "meter_id": np.concatenate([[meter] * len(hours) for meter, hours, _ in rows]),
            "timestamp": np.concatenate([month + hours for _, hours, _ in rows]).astype("datetime64[s]"),
            "kwh": np.concatenate([kwh for *_, kwh in rows]),
        }
        pq.write_table(pa.table(columns), self._file)

    async def takes(self, stage, model, door, founder):
        prepared = await self.site.prepare(Task(1, 1, stage, SETTINGS, model, terms(stage), founder))
        self.months, self.customers = prepared.months, len(prepared.customers)
        return await Part(self.name, prepared.customers, SETTINGS, door, model).take(stage)

    async def adopts(self, model, founder):
        await self.site.adopt(Publication(model, RunSummary(k=4, k_source="given", seconds=0, sites=[]), founder))


async def compared(pair, stage, model, founder):
    """The model of the site without the customer, and for each kind of sum the most that the customer moved it."""
    first = Witness(stage)
    made = await pair[0].takes(stage, model, first, founder)
    await pair[1].takes(stage, model, second := Witness(stage, first.totals), founder)
    assert pair[0].months == pair[1].months and first.costs == second.costs
    assert sum(first.costs) <= terms(stage).price * (1 + 1e-9)
    moved = {}
    for (kind, bounds, without), (_, same_bounds, added) in zip(first.own, second.own, strict=True):
        assert np.array_equal(bounds, same_bounds), kind
        moved[kind] = max(moved.get(kind, 0), np.linalg.norm(added - without))
    version = model.version + 1 if model else 1
    sites = sorted({*(model.sites if model else ()), pair[0].name})
    return made.model_copy(update={"version": version, "fit_version": version, "sites": sites}), moved


async def life(folder, wild):
    """A fit, a join, and a month later an update at both sites and a refit."""
    founders = [Member(folder / f"founder {n}", "a", each) for n, each in enumerate((None, wild))]
    newcomers = [Member(folder / f"newcomer {n}", "b", each, 0.5) for n, each in enumerate((None, wild))]
    for member in founders + newcomers:
        member.receives(JANUARY)
    model, *moves = await compared(founders, "fit", None, True)
    model, moved = await compared(newcomers, "assess", model, False)
    assert model.k == 5 and model.transfers["b"].shift.any(), "the sums for a new segment and a shift were not made"
    for member in founders + newcomers:
        await member.adopts(model, member in founders)
        member.receives(FEBRUARY)
    moves.append(moved)
    for pair, stage in ((founders, "update"), (newcomers, "update"), (founders, "fit")):
        moves.append((await compared(pair, stage, model, pair is founders))[1])
    assert founders[1].customers == founders[0].customers + 1, "the wild customer was set aside, and tests nothing"
    return moves


@pytest.mark.parametrize("wild", WILD)
async def test_no_customer_moves_any_sum_by_more_than_its_bound(tmp_path, wild):
    moves = await life(tmp_path, WILD[wild])
    assert all(distance <= 1 + 1e-6 for moved in moves for distance in moved.values()), moves
    documented = (ROOT / "docs" / "privacy.md").read_text()
    assert all(f" {kind} |" in documented or f" {kind}, " in documented for moved in moves for kind in moved)


async def test_the_test_catches_a_row_that_depends_on_the_other_customers(tmp_path, monkeypatch):
    take = Part.take

    def on_the_sites_own_mean(part, stage):
        whole = part.site.profiles.whole
        values = whole.values.copy()
        values[:, :48] += whole.week.max(axis=0) / 50
        profiles = part.site.profiles._replace(whole=type(whole)(values))
        return take(replace(part, site=replace(part.site, profiles=profiles)), stage)

    monkeypatch.setattr(Part, "take", on_the_sites_own_mean)
    assert max((await life(tmp_path, WILD["one spike a day"]))[0].values()) > 1.5


@pytest.mark.parametrize("wild", ["a plant", "an exporter", "the last week alone"])
async def test_nor_any_sum_of_a_fit_on_a_year_or_of_its_class_profiles(tmp_path, monkeypatch, wild):
    features = FeatureSettings(size_weight=0.2).settled(on_a_year=True)
    monkeypatch.setitem(globals(), "SETTINGS", SETTINGS.model_copy(update={"k": 2, "features": features}))
    pair = [Member(tmp_path / str(n), "a") for n in range(2)]
    usual, extreme = year_of_load(60)[0], np.full((13, 28 * 24), np.nan)
    extreme[-1 if wild == "the last week alone" else slice(None), WILD[wild][0]] = WILD[wild][1]
    for member, load in zip(
        pair, (usual, np.vstack([np.append(extreme, [1] * 24).reshape(1, -1, 24), usual])), strict=True
    ):
        pq.write_table(as_readings("m", load.astype(np.float32)), member._file)
    model, fit = await compared(pair, "fit", None, True)
    model = model.model_copy(update={"period": Period(first="2023-01-01", last="2023-12-31")})
    _, profiles = await compared(pair, "profiles", model, True)
    assert pair[1].customers == pair[0].customers + 1
    assert max((fit | profiles).values()) <= 1 + 1e-6
    documented = (ROOT / "docs" / "privacy.md").read_text()
    assert len(profiles) == 4 and all(f" {kind} |" in documented for kind in profiles)


def site_of(folder, rows):
    """From each meter's hours since the start of January, and readings."""
    member = Member(folder, "a")
    member.write(JANUARY, rows)
    return SiteData(member.settings).get(SETTINGS).load


def test_one_meter_with_a_longer_span_does_not_change_who_else_counts(tmp_path):
    load = hourly_load(60, days=28)[0].reshape(60, -1)
    rows = [(f"m{n}", HOURS[: 24 * days], load[n, : 24 * days]) for n, days in enumerate([10] * 40 + [6] * 19 + [28])]
    without, added = site_of(tmp_path / "without", rows[:-1]), site_of(tmp_path / "added", rows)
    assert set(added.meter_ids) - set(without.meter_ids) == {"m59"}


def test_a_site_whose_meters_hold_an_unnamed_sum_of_others_is_refused(tmp_path):
    load = hourly_load(30, days=28)[0].reshape(30, -1).round(3)
    rows = [(f"m{n}", HOURS, kwh) for n, kwh in enumerate(load)]
    with pytest.raises(InputError, match="F7: each adds up other meters"):
        site_of(tmp_path, [*rows, ("F7", HOURS, load[:10].sum(axis=0))])


async def test_labels_from_an_adapter_reach_no_row_when_the_site_becomes_a_founder(tmp_path):
    founder, city = Member(tmp_path / "a", "a"), Member(tmp_path / "b", "b", cooling=0.8)
    for member in (founder, city):
        member.receives(JANUARY)
    model = (await founder.takes("fit", None, Witness("fit"), True)).model_copy(update={"version": 1, "fit_version": 1})
    await city.adopts(model, False)
    city.receives(FEBRUARY)
    rows = (await city.site.prepare(Task(2, 2, "update", SETTINGS, model, terms("update"), True))).customers
    assert city.site.labelling.held.model.adapter and rows.baseline is None and (rows.prior < 0).all()
