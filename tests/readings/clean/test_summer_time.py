import pytest

import loadmesh
from loadmesh.errors import InputError
from tests.data import real

CLOCK = {"utc": True, "timezone": "Europe/London"}


@pytest.mark.parametrize("months", ["0[34]", "10", "1[01]"])
@pytest.mark.parametrize("site", ["north", "south"])
def test_utc_read_as_local_time_shows_when_the_clocks_change(site, months):
    files = real(f"london-2013/{site}/2013-{months}.parquet")
    assert "morning rise jumps by an hour" in loadmesh.read(files).inspection.clock_doubt
    assert loadmesh.read(files, **CLOCK).inspection.clock_doubt is None


def test_such_a_site_is_stopped_until_it_sets_its_clock_or_confirms():
    sites = {"north": real("london-2013/north/2013-10.parquet")}
    with pytest.raises(InputError, match="utc=True") as caught:
        loadmesh.simulate(sites, k=2)
    assert caught.value.code == "clock" and loadmesh.simulate(sites, k=2, confirm=["clock"]).model.k == 2
