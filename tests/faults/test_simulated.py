import asyncio
import random

import pytest

from loadmesh.consensus.masks import Masks
from loadmesh.wire.service.noise_keys import NoiseKeys
from loadmesh_coordinator.records import RunRequest
from loadmesh_coordinator.runs import stages
from loadmesh_coordinator.runs.budgets import Budgets
from loadmesh_node.network.links import Links
from tests.simulator.clock import run_virtual
from tests.simulator.network import COORDINATOR, Network
from tests.simulator.scenario import play
from tests.simulator.sites import EPSILON, NEWCOMER
from tests.simulator.world import World


@pytest.mark.parametrize("first", range(0, 150, 50))
def test_every_schedule_ends_with_one_right_model_or_a_clear_failure(first):
    states = set()
    for seed in range(first, first + 50):
        print(f"python -m tests.simulator {seed}")
        states |= {(run.state, bool(run.missing)) for run in play(seed).runs}
    assert states >= {("done", False), ("done", True), ("failed", True)}


def test_a_seed_replays_exactly():
    assert [play(seed) for seed in range(5)] == [play(seed) for seed in range(5)]


def plant_reused_masks(monkeypatch):
    take = Masks.take
    monkeypatch.setattr(
        Masks, "take", lambda self, n: self.__dict__.setdefault("used", {}).setdefault(n, take(self, n))
    )


def plant_no_resending(monkeypatch):
    send = Links._send

    def once(self, peer, frame):
        if frame not in (sent := self.__dict__.setdefault(peer, set())) or len(frame) < 12:
            send(self, peer, frame)
        if peer in self._outlets:
            sent.add(frame)

    monkeypatch.setattr(Links, "_send", once)


def plant_lost_site_still_named(monkeypatch):
    finish = stages.Stages._finish_stage

    def naming_all(self, step, attempt, progress):
        return finish(self, step, attempt.model_copy(update={"sites": step.run.expected}), progress)

    monkeypatch.setattr(stages.Stages, "_finish_stage", naming_all)


def plant_one_noise_key(monkeypatch):
    monkeypatch.setattr(NoiseKeys, "key", lambda self, site, *_: site.encode().ljust(32))


def plant_forgotten_copy(monkeypatch):
    monkeypatch.setattr(Budgets, "charge", lambda *_: None)


@pytest.mark.parametrize(
    ("plant", "complaint"),
    [
        (plant_reused_masks, "mask was used twice"),
        (plant_one_noise_key, "noise was used twice"),
        (plant_forgotten_copy, "ledger"),
        (plant_no_resending, "nothing was lost, yet"),
        (plant_lost_site_still_named, "wrong counts"),
    ],
)
def test_the_simulator_catches_a_planted_bug(monkeypatch, plant, complaint):
    plant(monkeypatch)
    with pytest.raises(AssertionError, match=complaint):
        for seed in range(100):
            play(seed)


def story(tell, sites=5, preparing_seconds=0.05):
    """Start a run, let `tell(world)` interfere once the rounds have begun, and return the runs and the world."""

    async def play_out():
        world = World(Network(random.Random(0), delay=0.05))
        for number in range(sites):
            world.enrol(f"s{number}", preparing_seconds)
        await asyncio.sleep(2)
        world.conductor.request_run(RunRequest(k=3, epsilon=EPSILON), "test")
        while not world.agents["s1"].status.progress.has_groundwork:
            await asyncio.sleep(0.01)
        await tell(world)
        await asyncio.sleep(120)
        return world.store.runs(10)[::-1], world

    return run_virtual(play_out())


def test_survivors_go_on_from_the_summary_and_the_lost_site_catches_up():
    async def tell(world):
        world.crash("s0", back_after=60)

    (run,), world = story(tell)
    assert run.missing == {"s0": "lost"} and "Going on from the published basis and summary" in [
        event.text for event in run.events
    ]
    assert [model.missing for model in world.sites["s0"].adopted] == [{"s0": "lost"}]


def test_below_the_quorum_the_run_fails_and_the_last_model_stays():
    async def tell(world):
        await asyncio.sleep(20)
        for site in ("s0", "s1", "s2"):
            world.crash(site)
        world.conductor.request_run(RunRequest(), "test")

    (_, run), world = story(tell)
    assert (
        run.error.startswith("Only 2 of 5 sites can take part, and the quorum is 3.")
        and "s0 stopped answering" in run.error
    )
    assert world.conductor.model.version == 1


def test_a_site_that_had_the_plan_late_is_not_taken_for_unreachable():
    async def play_out():
        world = World(Network(random.Random(0), delay=0.05))
        for number in range(4):
            world.enrol(f"s{number}")
        await asyncio.sleep(2)
        world.conductor.request_run(RunRequest(epsilon=EPSILON), "test")
        contact = world.conductor.roster.contacts["s0"]
        contact.send = lambda directive: None  # its plan dies with the coordinator
        while not world.agents["s1"].status.progress.steps:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.5)
        world.crash(COORDINATOR, back_after=30)
        await asyncio.sleep(120)
        return world.store.run(1)

    run = run_virtual(play_out())
    assert (run.state, run.missing, run.cut, run.attempts) == ("done", {}, [], 2)


def test_a_cut_link_is_routed_around():
    async def tell(world):
        world.network.block([("s1", "s3")])

    (run,), _ = story(tell)
    assert (run.state, run.missing, run.cut) == ("done", {}, [("s1", "s3")])


def test_a_site_that_reads_for_an_hour_is_not_taken_for_dead():
    (run,), _ = story(lambda world: asyncio.sleep(0), sites=3, preparing_seconds=3600)
    assert (run.state, run.missing, run.attempts) == ("done", {}, 1)


@pytest.mark.parametrize(("lost", "attempts"), [([], 1), (["s2"], 2)])
def test_a_returning_coordinator_commits_the_nodes_result_unless_one_was_lost(lost, attempts):
    async def tell(world):
        for name in [COORDINATOR, *lost]:
            world.crash(name)
        await asyncio.sleep(3 * 3600)
        world.start(COORDINATOR)

    (run,), _ = story(tell, sites=4)
    assert (run.state, list(run.missing), run.attempts) == ("done", lost, attempts)


def test_runs_and_joins_asked_for_at_once_take_turns():
    async def tell(world):
        world.conductor.request_run(RunRequest(), "test")
        world.enrol(NEWCOMER)

    (first, second, join), world = story(tell)
    assert first.finished_at <= second.started_at and second.finished_at <= join.started_at
    assert [(run.kind, run.version) for run in (first, second, join)] == [("fit", 1), ("update", 2), ("join", 3)]
    assert world.conductor.model.transferred == [NEWCOMER]


def test_a_full_disk_holds_the_run_and_loses_nothing():
    async def tell(world):
        world.fill_disk(60)
        await asyncio.sleep(50)
        assert world.conductor.model is None and not world.sites["s0"].adopted

    (run,), _ = story(tell)
    assert (run.state, run.attempts) == ("done", 1)
