import numpy as np
import opendp.prelude as dp
import pytest
from scipy import stats

from loadmesh.errors import LoadmeshError
from loadmesh.federation import shares
from loadmesh.privacy.accounting import Terms, delta_for, epsilon_for, rho_for
from loadmesh.privacy.door import Door
from loadmesh.privacy.ledger import YEAR_SECONDS, Charge, Ledger, Limits
from loadmesh.privacy.noise import Noise
from loadmesh.privacy.rows import Rows


@pytest.mark.parametrize("delta", [1e-6, 1e-8])
@pytest.mark.parametrize("epsilon", [0.1, 1, 2, 4, 10])
def test_the_conversion_to_epsilon_is_opendps(epsilon, delta):
    dp.enable_features("contrib")
    rho = rho_for(epsilon, delta)
    gaussian = dp.m.make_gaussian(dp.atom_domain(T=float, nan=False), dp.absolute_distance(T=float), (2 * rho) ** -0.5)
    theirs = dp.c.make_zCDP_to_approxDP(gaussian).map(1.0).epsilon(delta)
    assert theirs == pytest.approx(epsilon, rel=1e-4) == epsilon_for(rho, delta)


def test_delta_is_well_under_one_in_the_number_of_customers():
    assert [delta_for(n) for n in (500, 100_000, 10**7)] == [1e-6, 1e-6, 1e-8]


def test_the_noise_is_a_discrete_gaussian():
    drawn, values = Noise(bytes(32)).draw(4.5, 400_000), np.arange(-15, 16)
    expected = np.exp(-(values**2) / (2 * 4.5**2))
    seen = (drawn[:, None] == values).sum(axis=0)
    assert stats.chisquare(seen, expected * seen.sum() / expected.sum()).pvalue > 1e-3


@pytest.mark.parametrize(("sites", "members", "honest"), [(1, 9, 1), (3, 3, 2), (6, 6, 4), (4, 10, 1), (30, 30, 20)])
async def test_the_sites_outside_a_third_of_the_members_add_all_of_the_noise(sites, members, honest):
    costs = []

    async def add(kind, words, cost):
        costs.append(cost)
        return words

    door = Door(add, Terms(2.0), bytes(32), sites=sites, members=members, leads=True)
    await door.open(1000)
    (total,) = await door.sum("zeros", lambda: [Rows(np.zeros((0, 20_000)), 1.0, 0.5)])
    assert 1 / (2 * honest * total.values.var()) == pytest.approx(costs[1], rel=0.05)
    with pytest.raises(LoadmeshError, match="more than the attempt was charged"):
        await door.sum("too much", lambda: [Rows(np.zeros((0, 1)), 1.0, 0.51)])
    with pytest.raises(LoadmeshError, match="no votes"):
        await door.votes(1, 3)


def charged(ledger, terms, day):
    return ledger.charged(bytes([len(ledger.charges)]), Charge.in_full(1, day * 86_400, terms))


def test_the_default_budget_holds_a_year_and_frees_up_after_it():
    ledger, fit = Ledger(), Terms(4.0)
    for day, fraction in enumerate([1, 1, 0.5, *[shares.UPDATE] * 12]):
        assert ledger.refusal(fit._replace(fraction=fraction), Limits(), day * 86_400) is None
        ledger = charged(ledger, fit._replace(fraction=fraction), day)
    assert ledger.refusal(fit, Limits(), YEAR_SECONDS - 1) == "over_budget"
    assert ledger.refusal(fit, Limits(), YEAR_SECONDS + 1) is None
    later = ledger.standing(Limits(), 2 * YEAR_SECONDS)
    assert later.epsilon_spent == 0 and 9.8 < later.lifetime_epsilon <= 10


def test_no_terms_pass_a_sites_limit():
    assert [Ledger().refusal(Terms(epsilon), Limits(), 0) for epsilon in (4, 4.1, None)] == [
        None,
        "over_max_epsilon",
        "not_private",
    ]


def test_only_the_site_can_lower_a_charge():
    full = charged(Ledger(), Terms(4.0), 0)
    (key, charge), settled = *full.charges.items(), {"rho": 0.01, "settled": True}
    lower = Ledger(charges={key: charge.model_copy(update=settled)})
    assert full.joined(lower, other_is_the_sites=True) == lower
    assert full.joined(lower, other_is_the_sites=False) == full
    assert Ledger().joined(full, other_is_the_sites=False) == full
