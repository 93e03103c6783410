"""What a request comes to, what it costs, and what the sites' limits stop."""

import asyncio
import sqlite3

import pytest

from loadmesh.federation import shares
from loadmesh.privacy.accounting import epsilon_for, rho_for
from loadmesh.privacy.ledger import Ledger
from loadmesh_coordinator.records import RunRequest
from loadmesh_coordinator.roster import Conflict
from tests.coordinator.virtual import founded, idle, limit, run, sent, virtual
from tests.simulator.network import COORDINATOR
from tests.simulator.sites import EPSILON, NEWCOMER

PRICE = rho_for(EPSILON)


def quoted(world, **request):
    return world.conductor.quote(RunRequest(**request))


@virtual
async def test_options_are_remembered_but_for_those_of_one_run():
    kept = {"solver": "minmax", "seed": 7, "quorum": 4, "topology": "ring", "features": {"components": 4}}
    await run(world := await founded(), refit=True, start="2020-01-01", **kept)
    world.crash(COORDINATOR, back_after=1)
    await asyncio.sleep(3)
    assert (await run(world)).request == RunRequest(epsilon=EPSILON, **kept)
    changed = quoted(world, epsilon=None, quorum=None, features={"shape_weight": 0.5}).request
    assert changed == RunRequest(**kept | {"quorum": None, "features": {"components": 4, "shape_weight": 0.5}})
    world.conductor.set_topology("line", "test")
    assert quoted(world).request.topology is None


@virtual
async def test_the_options_of_a_draft_reach_only_other_drafts_until_it_is_approved():
    await run(world := await founded())
    world.conductor.request_run(RunRequest(seed=5, draft=True), "test")
    for _ in ("running", "waiting"):
        assert (quoted(world).request.seed, quoted(world, draft=True).request.seed) == (0, 5)
        await idle(world)
    with world.conductor.deciding("test", "approved", "") as versions:
        versions.approve(2)
    assert (quoted(world).request.seed, quoted(world).request.draft) == (5, False)


@virtual
async def test_an_update_another_k_and_a_refit_each_cost_what_they_are_quoted():
    async def costs(kind, fraction, generation, **request):
        quote, done = quoted(world, **request), await run(world, **request)
        assert (quote.kind, done.kind, world.conductor.model.generation) == (kind, kind, generation)
        assert quote.most_epsilon == pytest.approx(epsilon_for(fraction * PRICE), abs=0.01)
        assert quote.most_share == pytest.approx(fraction * PRICE / rho_for(1000), abs=1e-4)
        assert 0.9 * fraction * PRICE < sent(world, "s0", done.id) <= fraction * PRICE + 1e-9
        assert world.store.ledger("s0").of_run(done.id, 0) == pytest.approx(sent(world, "s0", done.id))

    await limit(world := await founded(), "s0", budget=1000)
    await run(world)
    basis = world.conductor.model.basis.model_dump_json()
    expected = [
        ({"k": 3, "seed": 1, "epsilon": 30, "solver": "pso"}, "update", False),
        ({"choose_k": True}, "fit", True),
        ({"k": 2, "refit": True}, "fit", False),
        ({"k": 2, "epsilon": 30}, "fit", False),
        ({"k": 2, "start": "2024-01-10"}, "fit", False),
        ({"features": {"components": 4}}, "fit", False),
    ]
    assert [(each, (quote := quoted(world, **each)).kind, quote.resumes) for each, *_ in expected] == expected
    await costs("fit", shares.SEGMENTS, 2, k=2)
    await costs("update", shares.UPDATE, 2)
    assert world.conductor.model.basis.model_dump_json() == basis
    await costs("fit", 1, 3, refit=True)
    assert world.conductor.model.basis.model_dump_json() != basis
    world.sites["s1"].months = (24_288, 24_289)
    await asyncio.sleep(2)
    assert not quoted(world, k=3).resumes


@virtual
async def test_a_private_run_after_an_exact_model_is_a_refit():
    await run(world := await founded())
    assert (await run(world, epsilon="off")).kind == "update" and not world.conductor.model.privacy
    assert quoted(world).kind == "update" and not quoted(world, epsilon=EPSILON).resumes
    private = await run(world, epsilon=EPSILON)
    assert (private.kind, world.conductor.model.generation, world.conductor.model.privacy.epsilon) == (
        "fit",
        2,
        EPSILON,
    )
    assert sent(world, "s0", private.id) > 0.9 * PRICE


@pytest.mark.parametrize(
    ("limits", "code"), [({"max_epsilon": EPSILON - 1}, "over_max_epsilon"), ({"budget": EPSILON - 1}, "over_budget")]
)
@virtual
async def test_a_run_past_a_limit_spends_nothing_and_with_a_quorum_goes_on_without_the_site(limits, code):
    await limit(world := await founded(), "s0", **limits)
    for quorum in (None, 4):
        with pytest.raises(Conflict, match=r"^s0 .* With a quorum of 3 "):
            await run(world, quorum=quorum)
    assert not world.store.runs(1) and not any(site.sent for site in world.sites.values())
    done = await run(world, quorum=3)
    assert (done.state, done.missing, world.conductor.model.sites) == ("done", {"s0": code}, ["s1", "s2", "s3"])
    assert not world.sites["s0"].sent and world.store.ledger("s0") == Ledger()
    assert world.sites["s0"].adopted[-1].version == done.version


@virtual
async def test_an_exact_run_needs_every_sites_consent_whatever_the_quorum():
    await limit(world := await founded(), "s0", max_epsilon=1000)
    with pytest.raises(Conflict, match="s0 does not allow runs without noise"):
        await run(world, epsilon="off", quorum=2)
    # A coordinator that has only just started does not know the limits yet.
    world.crash(COORDINATOR)
    world.start(COORDINATOR)
    assert (await run(world, epsilon="off", quorum=2)).error_code == "over_limits"
    assert not any(site.sent for site in world.sites.values())


@virtual
async def test_the_default_epsilon_never_passes_the_lowest_limit_even_just_after_a_restart():
    world = await founded()
    assert quoted(world).most_epsilon == 4
    await limit(world, "s0", max_epsilon=3.5)
    await limit(world, "s1", max_epsilon=3)
    assert (quoted(world).most_epsilon, quoted(world).obstacle) == (3, None)
    world.crash(COORDINATOR)
    world.start(COORDINATOR)
    ended = await run(world, epsilon=None, k=2)
    assert (ended.terms.epsilon, ended.missing) == (3, {})
    assert all(0 < sent(world, site) <= rho_for(3) for site in world.sites)


@virtual
async def test_restoring_the_coordinators_backup_hands_no_budget_back():
    await limit(world := await founded(), "s0", budget=epsilon_for(2.1 * PRICE))
    await run(world)
    world.store._db.backup(backup := sqlite3.connect(":memory:"))
    await run(world, refit=True)
    spent = world.conductor.budgets.standing("s0")
    world.crash(COORDINATOR)
    backup.backup(world.store._db)
    backup.close()
    assert world.store.ledger("s0").last_year(0).rho <= PRICE
    world.start(COORDINATOR)
    await idle(world)
    assert world.conductor.budgets.standing("s0") == spent
    assert quoted(world).refusals == {"s0": "over_budget"}
    assert world.sites["s0"].adopted[-1].version == 1


@virtual
async def test_a_run_that_fails_again_and_again_stops_before_it_drains_the_budget():
    def then_crash(task, kind, values, cost):
        disclose(task, kind, values, cost)
        if kind == last_sum:
            asyncio.get_running_loop().call_soon(world.crash, "s0", 0.5)

    world, kinds = await founded(), []
    disclose, world.sites["s0"].disclose = world.sites["s0"].disclose, lambda task, kind, *_: kinds.append(kind)
    await run(world)
    last_sum, world.sites["s0"].disclose = kinds[-1], then_crash
    failed = await run(world, refit=True)
    assert (failed.state, failed.error_code, world.conductor.model.version) == ("failed", "too_costly", 1)
    for site in world.sites:
        assert 1.5 * PRICE < sent(world, site, failed.id) <= 2.1 * PRICE


@pytest.mark.parametrize(
    ("epsilon", "limits", "code"),
    [(EPSILON, {"budget": 1}, "over_budget"), ("off", {"max_epsilon": 4}, "awaits_refit")],
)
@virtual
async def test_a_city_that_cannot_join_gets_the_model_and_sends_nothing(epsilon, limits, code):
    await run(world := await founded(), epsilon=epsilon)
    world.enrol(NEWCOMER)
    await limit(world, NEWCOMER, **limits)
    await run(world)
    assert [model.version for model in world.sites[NEWCOMER].adopted] == [1, 2]
    assert not world.sites[NEWCOMER].sent and world.conductor.sites.left_out(NEWCOMER) == code
    assert NEWCOMER not in world.conductor.model.sites
