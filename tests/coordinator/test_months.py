"""Schedules, seasons, consent, and decisions about versions."""

import asyncio
from datetime import timedelta

import numpy as np
import pytest
from pydantic import ValidationError
from scipy.spatial.distance import cdist

from loadmesh.model.record import Changes
from loadmesh_coordinator.api.models import NewName
from loadmesh_coordinator.models.diffs import diff
from loadmesh_coordinator.roster import Conflict
from loadmesh_coordinator.runs.schedule import Timetable
from tests.coordinator.virtual import founded, idle, run, sent, virtual
from tests.simulator.network import COORDINATOR
from tests.simulator.sites import NEWCOMER, customers


def decide(world, decision, *arguments):
    with world.conductor.deciding("test", decision, "") as versions:
        return getattr(versions, decision)(*arguments)


@virtual
async def test_a_schedule_fires_once_when_due_and_once_after_downtime():
    async def at(days, hours):
        world.store.now = lambda: clock() + timedelta(days, hours=hours)
        world.start(COORDINATOR)
        await idle(world)
        return [(each.kind, each.state, each.missing) for each in world.store.runs(9)[:-1]]

    await run(world := await founded())
    clock, update = world.store.now, ("update", "done", {})
    world.conductor.set_schedule(Timetable(cron="0 3 5 * *", timezone="Europe/Zurich", draft=True), "test")
    assert await at(4, 1.9) == []
    assert await at(4, 2) == await at(20, 0) == [update]
    world.crash(COORDINATOR)
    assert await at(100, 0) == [update] * 2
    world.crash(COORDINATOR)
    assert await at(101, 0) == [update] * 2
    assert world.conductor.schedule.next_run.isoformat() == "2030-05-05T03:00:00+02:00"
    assert (world.conductor.model.version, world.conductor.versions.draft.model.version) == (1, 3)
    assert [entry.actor for entry in world.store.audit_log(4)[1::2]] == ["schedule"] * 2


@pytest.mark.parametrize(
    "fields", [{"cron": "monthly"}, {"cron": "0 0 30 2 *"}, {"cron": "* * * * * *"}, {"timezone": "../Zurich"}]
)
def test_a_schedule_that_cannot_be_kept_is_refused(fields):
    with pytest.raises(ValidationError, match="is not a"):
        Timetable(**{"cron": "0 3 5 * *"} | fields)


@virtual
async def test_a_founder_from_another_season_is_stopped_unless_it_confirms():
    async def confirming(task):
        return (await prepare(task))._replace(confirmed=("season",))

    site = (world := await founded()).sites["s0"]
    site.months, prepare = (site.months[0] + 6,), site.prepare
    assert (await run(world)).missing == {"s0": "season"} and not site.sent
    assert str(world.conductor.model.period) == "January 2024"
    site.prepare = confirming
    assert (await run(world)).missing == {} and "s0" in world.conductor.model.sites
    assert str(world.conductor.model.period) == "January 2024 to July 2024"


@virtual
async def test_a_run_says_once_whose_consent_it_waits_for():
    async def consent(task, asking):
        asking()
        await asyncio.sleep(20)

    (world := await founded()).sites["s2"].consent = consent
    done = await run(world)
    assert done.version and [e.text for e in done.events if "consent" in e.text] == ["Waiting for the consent of s2"]


@virtual
async def test_a_join_that_is_rolled_back_leaves_its_site_on_the_model_in_force_until_the_next_run():
    await run(world := await founded())
    world.enrol(NEWCOMER)
    await idle(world)
    paid = sent(world, NEWCOMER)
    decide(world, "roll_back", 1)
    world.crash(COORDINATOR, back_after=1)
    await idle(world)
    assert [model.version for model in world.sites[NEWCOMER].adopted] == [2, 1]
    assert sent(world, NEWCOMER) == paid > 0 and world.conductor.model.version == 1
    await run(world)
    assert world.conductor.sites.in_model(NEWCOMER)


@virtual
async def test_a_name_given_while_a_draft_waits_is_in_the_draft_too_and_outlives_a_refit():
    await run(world := await founded())
    await run(world, draft=True)
    assert decide(world, "rename", 1, 0, "Economy 7") == 3
    for decision, why in [
        (("approve", 2), "The draft is model 4"),
        (("roll_back", 4), "never been in force"),
        (("rename", 1, 0, "Other"), "neither in force nor the draft"),
        (("rename", 3, 1, "economy 7"), "Another segment"),
        (("rename", 3, 0, "Economy 7"), "already"),
    ]:
        with pytest.raises(Conflict, match=why):
            decide(world, *decision)
    decide(world, "approve", 4)
    await run(world, refit=True)
    assert [world.store.model(version).segments[0].name for version in (3, 4, 5)] == ["Economy 7"] * 3


@virtual
async def test_a_name_follows_its_segment_to_another_number_in_the_draft():
    await run(world := await founded())
    await run(world, draft=True)
    draft = (versions := world.conductor.versions).draft
    versions.draft = draft._replace(model=draft.model.model_copy(update={"segments": draft.model.segments[::-1]}))
    decide(world, "rename", 1, 0, "Economy 7")
    assert [segment.name for segment in versions.draft.model.segments].index("Economy 7") == 2


@pytest.mark.parametrize("name", [" ", "\u200b", "two\nlines"])
def test_a_name_is_one_line_that_can_be_seen(name):
    with pytest.raises(ValidationError, match="one line of text"):
        NewName(name=name)


@virtual
async def test_a_diff_estimates_moves_unless_they_were_counted_in_either_direction():
    await run(world := await founded(), epsilon="off")
    await run(world, k=2)
    first, second, moves = world.store.model(1), world.store.model(2), np.zeros((3, 2), int)
    for site in map(customers, world.sites):
        nearest = (cdist(site.points(model.basis), model.centres).argmin(axis=1) for model in (first, second))
        np.add.at(moves, tuple(nearest), 1)
    estimate = diff(first, second)
    assert estimate.moves_error is None and np.abs(estimate.moves - moves).sum() < 0.1 * first.customers
    counted = second.model_copy(update={"changes": Changes(since=1, moves=moves.tolist(), moved=0, moves_error=3)})
    forth, back = diff(first, counted), diff(counted, first)
    assert (forth.moves, back.moves, back.moves_error) == (moves.tolist(), moves.T.tolist(), 3)
