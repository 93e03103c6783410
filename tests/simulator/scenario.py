"""One seeded schedule of faults, and what must hold at its end."""

import asyncio
import contextlib
import itertools
import random
from dataclasses import dataclass, field
from unittest import mock

import numpy as np

from loadmesh.arrays import sum_by
from loadmesh.consensus.masks import Masks
from loadmesh.privacy.accounting import rho_for
from loadmesh.privacy.ledger import Ledger
from loadmesh.privacy.noise import Noise
from loadmesh.solvers.closeness import closeness
from loadmesh_coordinator.records import RunRequest
from loadmesh_coordinator.roster import Conflict
from loadmesh_coordinator.runs.stages import quorum
from tests.simulator.clock import now, run_virtual
from tests.simulator.network import COORDINATOR, Network
from tests.simulator.sites import EPSILON, NEWCOMER, as_counted
from tests.simulator.world import EPOCH, World

# In virtual seconds. Faults last 40 s at most, and lossy lines need a second for each lost frame.
TIME_LIMIT = 1200
NAMED_WITHIN = 10


@dataclass
class Outcome:
    faults: list = field(default_factory=list)
    runs: list = field(default_factory=list)
    digests: list = field(default_factory=list)
    seconds: float = 0


class Schedule:
    """Faults strike after a drawn number of messages, so that they land in every phase of a run."""

    def __init__(self, world, rng, sites, outcome):
        self.world, self.rng, self.sites, self.outcome = world, rng, sites, outcome
        self.harmful = False
        self.gone = {}  # sites that died for good, and when
        self.coordinator_troubled = False
        self.liars = set()
        kinds = [self.crash, self.crash, self.isolate, self.cut, self.partition, self.blink]
        kinds += [self.crash_coordinator, self.fill_disk, self.garble, self.restore_backup]
        span = rng.choice([40, 300, 1500])
        strikes = [(rng.randrange(span), rng.choice(kinds)) for _ in range(rng.choice([0, 1, 1, 2, 2, 3, 4]))]
        start = world.network.messages
        world.network.triggers = [(start + at, self._noted(kind)) for at, kind in sorted(strikes, key=lambda s: s[0])]

    def _noted(self, kind):
        return lambda: self.outcome.faults.append((round(now(), 3), kind.__name__, kind()))

    def _duration(self):
        self.harmful = True
        return self.rng.choice([None, None, 0.3, 3, 6, 7, 12, 40])

    def crash(self):
        site, back = self.rng.choice(self.sites), self._duration()
        if back is None and self.world.is_up(site):
            self.gone[site] = now()
        self.world.crash(site, back)
        return site, back

    def restore_backup(self):
        """The site comes back with the ledger of its first day."""
        site, back = self.rng.choice(self.sites), self._duration() or 1
        if self.world.is_up(site):
            self.world.crash(site, back)
            self.world.sites[site].ledger = Ledger()
        return site, back

    def isolate(self):
        site, seconds = self.rng.choice(self.sites), self._duration()
        self.world.network.block([(site, other) for other in [*self.sites, NEWCOMER, COORDINATOR]], seconds)
        return site, seconds

    def cut(self):
        pair, seconds = self.rng.sample(self.sites, 2), self._duration()
        self.world.network.block([pair], seconds)
        return pair, seconds

    def partition(self):
        everyone = self.rng.sample([*self.sites, COORDINATOR], len(self.sites) + 1)
        at, seconds = self.rng.randrange(1, len(everyone)), self._duration()
        self.world.network.block(itertools.product(everyone[:at], everyone[at:]), seconds)
        return everyone[:at], seconds

    def blink(self):
        """A break so brief that it must cost nothing."""
        self.harmful |= any(name == "blink" for _, name, _ in self.outcome.faults)
        self.world.network.block(itertools.combinations([*self.sites, COORDINATOR], 2), 2)

    def crash_coordinator(self):
        self.coordinator_troubled = True
        self.world.crash(COORDINATOR, back := self.rng.choice([0.2, 5, 30]))
        return back

    def fill_disk(self):
        self.coordinator_troubled = True
        self.world.fill_disk(self.rng.choice([1, 20]))

    def garble(self):
        self.harmful = True
        liar, how = self.rng.choice(self.sites), self.rng.choice(["truncate", "flip", "noise"])
        self.liars.add(liar)

        def tamper(sender, frame):
            if sender != liar or len(frame) < 40:
                return frame
            self.world.network.tamper = lambda sender, frame: frame
            at = self.rng.randrange(len(frame))
            flipped = frame[:at] + bytes([frame[at] ^ 1 << self.rng.randrange(8)]) + frame[at + 1 :]
            return {"truncate": frame[:at], "flip": flipped, "noise": self.rng.randbytes(len(frame))}[how]

        self.world.network.tamper = tamper
        return liar, how


def play(seed):
    """Raise AssertionError if a promise is broken."""
    masks, take = [], Masks.take

    def recorded(self, length):
        mask = take(self, length)
        masks.extend([mask[:2].tobytes()] * bool(self._streams))
        return mask

    def drawn(self, sigma, count):
        values = draw(self, sigma, count)
        if count > 8:
            noise.append(values.tobytes())
        return values

    noise, draw = [], Noise.draw
    with mock.patch.object(Masks, "take", recorded), mock.patch.object(Noise, "draw", drawn):
        outcome = run_virtual(_play(random.Random(seed)))
    assert len(set(masks)) == len(masks), "a mask was used twice"
    assert len(set(noise)) == len(noise), "noise was used twice"
    return outcome


async def _play(rng):
    errors = []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: errors.append(context))
    loss, duplication = rng.choice([0, 0, 0.002, 0.02]), rng.choice([0, 0.1])
    world, outcome = World(Network(rng, rng.choice([0.001, 0.025, 0.1]), loss, duplication)), Outcome()
    sites = [f"s{number}" for number in range(rng.choice([2, 3, 4, 4, 5, 6, 7]))]
    for site in sites:
        world.enrol(site, rng.choice([0.05, 0.05, 0.5, 15]))
    await asyncio.sleep(2)
    schedule = Schedule(world, rng, sites, outcome)
    request = RunRequest(
        topology=rng.choice(["auto", "ring", "line", "star"]),
        tolerance=0,
        k=rng.choice([None, 3]),
        epsilon=rng.choice([EPSILON, "off"]),
    )

    def start_run(**more):
        world.conductor.request_run(request.model_copy(update=more), "test")

    await world.as_operator(start_run)
    if rng.random() < 0.3:
        await asyncio.sleep(rng.choice([0, 2]))
        await world.as_operator(lambda: world.enrol(NEWCOMER))
    if again := rng.random() < 0.4:
        await asyncio.sleep(rng.choice([0, 5]))
        await world.as_operator(lambda: start_run(draft=rng.random() < 0.5, refit=rng.random() < 0.2))
    await _until_quiet(world, outcome)
    for _ in range(2 * again):
        await world.as_operator(lambda: _decide(world.conductor, rng))
        await _until_quiet(world, outcome)
    assert not errors, errors
    outcome.runs = world.store.runs(1000)[::-1]
    _check(world, schedule, outcome)
    return outcome


def _decide(conductor, rng):
    if conductor.model:
        with contextlib.suppress(Conflict), conductor.deciding("test", "decided", "") as versions:
            if versions.draft and rng.random() < 0.7:
                versions.approve(versions.draft.model.version)
            elif rng.random() < 0.5:
                versions.rename(conductor.model.version, 0, f"name {rng.random()}")
            else:
                versions.roll_back(1)


async def _until_quiet(world, outcome):
    """No run is left, every passing fault has passed, and each node in contact has the model that it is owed."""
    calm = 0
    while calm < 3:
        await asyncio.sleep(1)
        world.raise_errors()
        assert now() < TIME_LIMIT, "hang"
        conductor = world.conductor
        reachable = [site for site in world.sites if world.is_up(site) and world.network.is_open(site, COORDINATOR)]
        busy = not conductor or conductor.queue or any(map(conductor.sites.is_behind, reachable))
        if not busy:
            world.network.triggers.clear()
        returning = any(
            isinstance(how, tuple) and how[1] in (12, 40) and now() < at + how[1] for at, _, how in outcome.faults
        )
        calm = 0 if busy or returning else calm + 1
    outcome.seconds = now()


def _check(world, schedule, outcome):
    versions = world.store.model_versions(1000)
    published = {entry.version: world.store.model(entry.version).digest() for entry in versions}
    approved = {entry.version for entry in versions if entry.approved}
    for run in outcome.runs:
        assert run.state in ("done", "failed")
        if run.state == "failed":
            assert run.error and run.version is None, "a failure must say why and publish nothing"
        if run.version:
            model = world.store.model(run.version)
            _check_model(model)
            assert set(model.sites).isdisjoint(model.missing)
            assert set(schedule.sites) <= {*model.sites, *model.missing}, "a site is neither in nor named as missing"
            if run.kind == "fit":
                assert len(set(model.sites) - set(model.transferred)) >= 2
        if not schedule.harmful:
            assert run.state == "done" and not run.missing, f"nothing was lost, yet: {run.error or run.missing}"
        blamed = {site for site, code in run.missing.items() if code in ("bad_message", "wrong_version")}
        assert blamed <= schedule.liars, "an honest site was blamed"
    first = outcome.runs[0]
    if first.version:
        founders = world.store.model(first.version).sites
        assert len(founders) >= quorum(len(schedule.sites), None), "published below the quorum"
    for site, died in schedule.gone.items():
        named = [event.time for event in first.events if event.text == f"{site} stopped answering"]
        if named and not schedule.coordinator_troubled:
            assert (named[0] - EPOCH).total_seconds() - died <= NAMED_WITHIN, "a dead site was named late"
    for site in world.sites.values():
        assert all(published[model.version] == model.digest() for model in site.adopted), "two models, one version"
        assert {model.version for model in site.adopted} <= approved, "a draft went into force"
        assert not site.uncharged, "a sum was sent that the site's ledger did not have"
        copied = sum(charge.rho for charge in world.store.ledger(site.name).charges.values())
        assert copied >= sum(cost for _, cost in site.sent) - 1e-9, "the copy of a ledger lacks a sum"
        for run in outcome.runs:
            spent = sum(cost for number, cost in site.sent if number == run.id)
            assert spent <= 2.1 * rho_for(EPSILON), "a failing run drained the budget"
    outcome.digests = list(published.values())


def _check_model(model):
    """Its counts are those of exactly the sites that it names. With no noise its centres are their fixed point."""
    sizes, sums = 0, 0
    for name in model.sites:
        site = as_counted(name, model)
        points = site.points(model.basis)
        labels = closeness(points, model.centres).labels
        sizes += np.bincount(labels, minlength=model.k)
        sums += sum_by(labels, points, model.k)
    if model.privacy:
        error = np.linalg.norm([segment.customers_error for segment in model.segments])
        assert abs(model.customers - sizes.sum()) <= 6 * error + model.k, "wrong counts for the named sites"
        return
    assert [segment.customers for segment in model.segments] == sizes.tolist(), "wrong counts for the named sites"
    # A transferred site's unmatched customers stay out of the centres.
    if not model.transferred:
        assert np.allclose(model.centres, sums / sizes[:, None], atol=1e-4), "wrong centres for the named sites"
