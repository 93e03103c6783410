import numpy as np
import pytest

from loadmesh.consensus.totals import Quantity, Totals
from loadmesh.errors import InputError, LoadmeshError
from loadmesh.limits import MAX_CUSTOMERS


async def alone(kind, words):
    return words


@pytest.mark.parametrize("customers", [15, 4096, 1_000_000, MAX_CUSTOMERS])
async def test_values_at_their_bound_survive_fixed_point(customers):
    totals = await Totals.begin(alone, customers, leads=True)
    values = np.array([-4.2, 0.123456, 4.2]) * customers
    counts, sums = await totals.sum("test", Quantity([customers]), Quantity(values, 4.2))
    assert counts == [customers]
    assert np.abs(sums - values).max() <= 4.2 * customers / 2**30


@pytest.mark.parametrize("value", [101.0, -101.0, np.nan, np.inf])
async def test_a_value_out_of_bounds_is_an_error_and_is_not_clipped(value):
    totals = await Totals.begin(alone, 100, leads=True)
    with pytest.raises(LoadmeshError, match="out of bounds"):
        await totals.sum("test", Quantity([value], 1.0))


async def test_more_customers_than_the_limit_are_refused():
    with pytest.raises(InputError, match="at most 20,000,000"):
        await Totals.begin(alone, MAX_CUSTOMERS + 1, leads=True)
