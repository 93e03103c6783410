"""What the operator is told, and what stays decided. The nodes are the simulator's, on its virtual clock."""

import asyncio
from datetime import timedelta

import pytest

from loadmesh.errors import InputError
from loadmesh_coordinator.roster import Conflict
from tests.coordinator.virtual import founded, run, virtual
from tests.simulator.network import COORDINATOR
from tests.simulator.sites import NEWCOMER


@virtual
async def test_a_lost_site_that_is_back_has_no_problem():
    (world := await founded()).crash("s0")
    assert (await run(world)).missing == {"s0": "lost"} and world.conductor.sites.left_out("s0") == "lost"
    world.start("s0")
    await asyncio.sleep(2)
    assert world.conductor.sites.left_out("s0") is None


@pytest.mark.parametrize(
    ("empty", "error"), [(4, "No site has readings from 2031-01-01. Choose"), (3, "Only 1 of 4 sites can take part")]
)
@virtual
async def test_every_site_is_heard_before_a_period_is_found_empty(empty, error):
    def finding_nothing(seconds):
        async def prepare(task):
            await asyncio.sleep(seconds)
            raise InputError("none in the chosen period", code="no_readings")

        return prepare

    world = await founded()
    for number in range(empty):
        world.sites[f"s{number}"].prepare = finding_nothing(5 * number)
    assert (await run(world, start="2031-01-01")).error.startswith(error)
    assert world.conductor.sites.left_out("s0") == (None if empty == 4 else "no_readings")


@virtual
async def test_a_cancelled_join_waits_for_the_next_run_whatever_restarts():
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


@virtual
async def test_the_hub_of_the_default_graph_is_a_site_that_can_be_dialled():
    world = await founded(8)
    for name, agent in world.agents.items():
        agent._status.address = "host:1" if name == "s5" else ""
    assert ["s5" in link for link in (await run(world)).links] == [True] * 7


@virtual
async def test_thirty_sites_send_under_ten_megabytes():
    done = await run(await founded(30))
    assert (done.state, done.missing, done.steps_per_sum) == ("done", {}, 2) and 0 < done.bytes_sent < 10e6


@pytest.mark.parametrize(("name", "twin"), [("bern", "Bern"), ("zürich", "Zu\u0308rich")])
@virtual
async def test_a_name_is_invited_in_one_spelling_only(name, twin):
    roster = (await founded(0)).conductor.roster
    _, secret = roster.invite(name, False, timedelta(1), "test")
    with pytest.raises(Conflict, match=f"{name} is already invited"):
        roster.invite(twin, False, timedelta(1), "test")
    roster.enrol(secret, "key")
    with pytest.raises(Conflict, match=f"{name} is already a member"):
        roster.invite(twin, False, timedelta(1), "test")
