"""What the operator is told, and what stays decided. The nodes are the simulator's, on its virtual clock."""

import asyncio
import random
from datetime import timedelta

import pytest

from loadmesh.errors import InputError
from loadmesh_coordinator.records import RunRequest
from loadmesh_coordinator.roster import Conflict
from tests.simulator.clock import run_virtual
from tests.simulator.network import COORDINATOR, Network
from tests.simulator.sites import EPSILON, NEWCOMER
from tests.simulator.world import World


async def founded(sites=4):
    world = World(Network(random.Random(0), delay=0.05))
    for number in range(sites):
        world.enrol(f"s{number}")
    await asyncio.sleep(2)
    return world


async def run(world, **request):
    number = world.conductor.request_run(RunRequest(**{"k": 3, "epsilon": EPSILON} | request), "test").id
    await asyncio.sleep(60)
    return world.store.run(number)


def test_a_lost_site_that_is_back_has_no_problem():
    async def play():
        (world := await founded()).crash("s0")
        assert (await run(world)).missing == {"s0": "lost"} and world.conductor.sites.left_out("s0") == "lost"
        world.start("s0")
        await asyncio.sleep(2)
        assert world.conductor.sites.left_out("s0") is None

    run_virtual(play())


@pytest.mark.parametrize(
    ("empty", "error"), [(4, "No site has readings from 2031-01-01. Choose"), (3, "Only 1 of 4 sites can take part")]
)
def test_every_site_is_heard_before_a_period_is_found_empty(empty, error):
    def finding_nothing(seconds):
        async def prepare(task):
            await asyncio.sleep(seconds)
            raise InputError("none in the chosen period", code="no_readings")

        return prepare

    async def play():
        world = await founded()
        for number in range(empty):
            world.sites[f"s{number}"].prepare = finding_nothing(5 * number)
        assert (await run(world, start="2031-01-01")).error.startswith(error)
        assert world.conductor.sites.left_out("s0") == (None if empty == 4 else "no_readings")

    run_virtual(play())


def test_a_cancelled_join_waits_for_the_next_run_whatever_restarts():
    async def play():
        await run(world := await founded())
        world.enrol(NEWCOMER, 10)
        await asyncio.sleep(3)
        join = world.conductor.cancel(world.conductor.queue[0], "test")
        for name in (NEWCOMER, "s0", COORDINATOR):
            world.crash(name, back_after=10)
            await asyncio.sleep(30)
        assert join.kind == "join" and world.store.runs(1) == [join]
        await run(world)
        assert world.conductor.sites.in_model(NEWCOMER) and not world.conductor.roster.members[NEWCOMER].join_cancelled

    run_virtual(play())


def test_the_hub_of_the_default_graph_is_a_site_that_can_be_dialled():
    async def play():
        world = await founded(8)
        for name, agent in world.agents.items():
            agent._status.address = "host:1" if name == "s5" else ""
        assert ["s5" in link for link in (await run(world)).links] == [True] * 7

    run_virtual(play())


def test_thirty_sites_send_under_ten_megabytes():
    async def play():
        return await run(await founded(30))

    done = run_virtual(play())
    assert (done.state, done.missing, done.steps_per_sum) == ("done", {}, 2) and 0 < done.bytes_sent < 10e6


@pytest.mark.parametrize(("name", "twin"), [("bern", "Bern"), ("zürich", "Zu\u0308rich")])
def test_a_name_is_invited_in_one_spelling_only(name, twin):
    async def play():
        roster = (await founded(0)).conductor.roster
        _, secret = roster.invite(name, False, timedelta(1), "test")
        with pytest.raises(Conflict, match=f"{name} is already invited"):
            roster.invite(twin, False, timedelta(1), "test")
        roster.enrol(secret, "key")
        with pytest.raises(Conflict, match=f"{name} is already a member"):
            roster.invite(twin, False, timedelta(1), "test")

    run_virtual(play())
