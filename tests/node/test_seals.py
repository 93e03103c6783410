import random

import pytest

from loadmesh.wire.certificates import key_id, new_key
from loadmesh.wire.v1.relay_pb2 import Parcel
from loadmesh_node.network.seals import Seals

KEYS = {site: new_key() for site in "abc"}
IDS = {site: key_id(key.public_key()) for site, key in KEYS.items()}


def seals(site, attempt=1, key=None):
    return Seals(site, key or KEYS[site], attempt, {peer: IDS[peer] for peer in IDS if peer != site})


def under(sender, parcel):
    """As the relay hands it over."""
    parcel.peer = sender
    return parcel


def agreed():
    ends = {site: seals(site) for site in KEYS}
    for a, b in ((a, b) for a in ends for b in ends if a != b):
        assert ends[b].agree(under(a, ends[a].seal(b, b"")))
    return ends.values()


def test_nothing_of_a_frame_is_sent_before_the_keys_are_agreed():
    assert seals("a").seal("b", b"values").sealed == b""


def test_frames_open_in_any_order_and_no_two_look_alike():
    a, b, _ = agreed()
    parcels = [under("a", a.seal("b", bytes(64))) for _ in range(50)]
    assert [b.open(parcel) for parcel in reversed(parcels)] == [bytes(64)] * 50
    assert len({parcel.sealed[:64] for parcel in parcels} | {b.seal("a", bytes(64)).sealed[:64]}) == 51
    assert a.seal("b", b"").HasField("offer") and not b.seal("a", b"").HasField("offer")


def test_a_parcel_does_not_open_for_another_site_under_another_name_or_sent_back():
    a, b, c = agreed()
    for recipient, sender in ((c, "a"), (b, "c"), (a, "b"), (b, "nobody")):
        assert recipient.open(under(sender, a.seal("b", b"values"))) is None


@pytest.mark.parametrize("seed", range(5))
def test_a_changed_bit_spoils_a_parcel_or_an_offer(seed):
    rng, (a, b, _) = random.Random(seed), agreed()

    def flipped(field):
        return (int.from_bytes(field) ^ 1 << rng.randrange(8 * len(field))).to_bytes(len(field))

    good = under("a", a.seal("b", b"values"))
    assert b.open(Parcel(peer="a", number=good.number, sealed=flipped(good.sealed))) is None
    assert b.open(Parcel(peer="a", number=good.number + 1, sealed=good.sealed)) is None
    for field in ("key", "signer", "signature"):
        parcel = Parcel(peer="a", offer=good.offer)
        setattr(parcel.offer, field, flipped(getattr(good.offer, field)))
        assert not seals("b").agree(parcel)
    assert b.open(good) == b"values" and seals("b").agree(good)


def test_only_the_planned_keys_first_offer_for_this_attempt_counts():
    b = seals("b")
    for other in (seals("a", key=new_key()), seals("a", key=KEYS["c"]), seals("c"), seals("a", attempt=2)):
        assert not b.agree(under("a", other.seal("b", b"")))
    assert [b.agree(under("a", seals("a").seal("b", b""))) for _ in range(2)] == [True, False]
