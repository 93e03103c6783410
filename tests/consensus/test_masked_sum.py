import asyncio
import random

import networkx as nx
import numpy as np
import pytest

from loadmesh.consensus.masked_sum import MaskedSum
from loadmesh.consensus.masks import MaskKey, Masks
from loadmesh.consensus.schedule import plan_schedule
from loadmesh.consensus.topology import build_graph, bytes_per_word
from loadmesh.consensus.weights import link_weights
from loadmesh.consensus.words import average
from loadmesh.errors import InputError, LoadmeshError, PeerError


def names(count):
    return [f"s{number:03}" for number in range(count)]


async def add_over(sites, links, words, tamper=lambda site, step, payload: payload):
    """Each site's result or error, and what each sent first."""
    rng = random.Random(len(links))
    keys = {site: MaskKey(rng.randbytes(32)) for site in sites}
    public = {site: key.public for site, key in keys.items()}
    weights, schedule = link_weights(links), plan_schedule(sites, links)
    inbox = {(a, b): asyncio.Queue() for a in weights for b in weights[a]}
    sent = {site: [] for site in sites}

    def summer(site):
        async def exchange(payload):
            sent[site].append(payload)
            for peer in weights[site]:
                inbox[site, peer].put_nowait(tamper(site, len(sent[site]), payload))
            return {peer: await inbox[peer, site].get() for peer in weights[site]}

        return MaskedSum(exchange, keys[site].open(site, public, 1), weights.get(site, {}), schedule, len(sites))

    return await asyncio.gather(*(summer(site)(own) for site, own in zip(sites, words, strict=True))), sent


def random_words(sites, seed):
    words = np.random.default_rng(seed).integers(0, 2**32, (sites, 40), dtype=np.uint32)
    words[:, :3] = 0, 2**31, 2**32 - 1
    return words


@pytest.mark.parametrize("seed", range(60))
async def test_the_sum_is_exact_on_any_connected_graph(seed):
    rng = random.Random(seed)
    sites = names(rng.randint(1, 30))
    graph = nx.random_labeled_tree(len(sites), seed=seed)
    graph.add_edges_from(nx.gnp_random_graph(len(sites), rng.choice([0, 0.05, 0.3]), seed=seed).edges)
    words = random_words(len(sites), seed)
    totals, _ = await add_over(sites, [(sites[a], sites[b]) for a, b in graph.edges], words)
    assert all(np.array_equal(total, words.sum(axis=0, dtype=np.uint32)) for total in totals)


@pytest.mark.parametrize(
    ("shape", "size", "steps"), [("complete", 6, 1), ("ring", 6, 3), ("ring", 10, 5), ("star", 10, 2)]
)
def test_a_schedule_is_as_short_as_the_graph_allows(shape, size, steps):
    assert len(plan_schedule(names(size), list(build_graph(names(size), shape).edges))) == steps


@pytest.mark.parametrize("size", [*range(2, 14), 30])
async def test_the_default_graph_sums_exactly_and_sends_no_more_than_a_complete_one_or_a_star(size):
    sites, words = names(size), random_words(size, size)
    graph = build_graph(sites)
    totals, sent = await add_over(sites, list(graph.edges), words)
    assert all(np.array_equal(total, words.sum(axis=0, dtype=np.uint32)) for total in totals)
    traffic = sum(graph.degree[site] * len(payload) for site in sites for payload in sent[site])
    assert traffic == 41 * bytes_per_word(graph) == 41 * min(4 * size * (size - 1), 24 * (size - 1))


@pytest.mark.parametrize("size", [199, 230, 244, 255, 256])
def test_the_largest_default_graphs_take_two_steps_and_round_far_from_a_wrong_word(size):
    graph = nx.convert_node_labels_to_integers(build_graph(names(size)))
    weights, schedule = link_weights(list(graph.edges)), plan_schedule(list(graph), list(graph.edges))
    values = np.random.default_rng(size).integers(-(2**31), 2**31, (size, 4000)).astype(float)
    total = values.sum(axis=0)
    for step in schedule:
        sent = values.copy()
        for site, own in weights.items():
            average(values[site], sent[list(own)].ravel(), np.array(list(own.values())), step)
    assert len(schedule) == 2 and np.abs(size * values - total).max() < 0.05


def test_the_default_graph_avoids_the_relay_and_cut_links():
    sites = list("abcdef")
    assert len(build_graph(sites).edges) == len(build_graph(sites, closed=sites).edges) == 15
    assert build_graph(sites, closed="abcef").degree["d"] == len(build_graph(sites, closed="abcef").edges) == 5
    assert sorted(map(sorted, build_graph(sites, cut=[("a", "b")]).edges)) == [sorted(("c", s)) for s in "abdef"]


@pytest.mark.parametrize("seed", range(40))
def test_no_cut_or_closed_site_makes_the_default_graph_dearer_than_a_complete_one(seed):
    rng = random.Random(seed)
    sites = names(rng.randint(4, 12))
    cut, closed = [tuple(rng.sample(sites, 2)) for _ in range(rng.randrange(3))], rng.sample(sites, rng.randrange(5))
    chosen, complete = (build_graph(sites, shape, cut, closed) for shape in ("auto", "complete"))
    assert bytes_per_word(chosen, closed) <= bytes_per_word(complete, closed)
    assert not any(chosen.has_edge(*link) for link in cut)


def test_weights_are_symmetric_and_leave_each_site_a_share():
    weights = link_weights(list(nx.barbell_graph(4, 2).edges))
    assert all(weights[a][b] == weights[b][a] for a in weights for b in weights[a])
    assert all(0 < sum(own.values()) < 1 for own in weights.values())


def test_a_disconnected_graph_is_refused_with_its_parts():
    with pytest.raises(InputError, match=r"\{a, b\} and \{c, d\} and \{e\}"):
        build_graph(list("abcde"), [("a", "b"), ("c", "d")])


def test_a_shape_is_mended_around_a_cut_but_a_list_is_never_exceeded():
    mended = build_graph(list("abcd"), "line", cut=[("b", "c")])
    assert nx.is_connected(mended) and not mended.has_edge("b", "c")
    with pytest.raises(InputError, match="separate parts"):
        build_graph(list("abc"), [("a", "b"), ("b", "c")], cut=[("b", "c")])


def test_more_sites_than_the_limit_are_refused():
    with pytest.raises(InputError, match="at most 256 sites"):
        build_graph(names(257))


async def test_what_a_neighbour_sees_of_zeros_is_noise():
    _, sent = await add_over(["a", "b", "c"], [("a", "b"), ("b", "c")], np.zeros((3, 4000), np.uint32))
    for payloads in sent.values():
        assert abs(np.unpackbits(np.frombuffer(payloads[0], np.uint8)).mean() - 0.5) < 0.01


def test_masks_run_on_through_one_stream_however_they_are_taken():
    secrets = {"a": b"1" * 32, "c": b"2" * 32}
    pieces, lengths = Masks("b", secrets), [1, 4000, 95, 1, 9000, 300]
    taken = np.concatenate([pieces.take(length) for length in lengths])
    assert np.array_equal(taken, Masks("b", secrets).take(sum(lengths)))


def test_a_mask_key_opens_once():
    ours, theirs = MaskKey(b"1" * 32), MaskKey(b"2" * 32)
    ours.open("a", {"a": ours.public, "b": theirs.public}, 1)
    with pytest.raises(LoadmeshError, match="unused mask key"):
        ours.open("a", {"a": ours.public, "b": theirs.public}, 1)


@pytest.mark.parametrize(
    ("damage", "error", "message"),
    [
        (lambda payload: payload[:-8], PeerError, "s001 sent 320 bytes"),
        (lambda payload: np.float64("nan").tobytes() + payload[8:], PeerError, "s001 sent a value that is NaN"),
        (lambda payload: np.float64(12345).tobytes() + payload[8:], LoadmeshError, "failed its check"),
    ],
)
async def test_a_wrong_value_is_an_error_and_never_a_wrong_sum(damage, error, message):
    sites = names(4)
    links = list(build_graph(sites, "ring").edges)
    with pytest.raises(error, match=message):
        await add_over(sites, links, random_words(4, 0), lambda *at: damage(at[2]) if at[:2] == ("s001", 2) else at[2])


async def test_the_check_word_catches_a_wrong_whole_number():
    def off_by_one(site, step, payload):
        return bytes([payload[0] ^ 1]) + payload[1:] if site == "s000" else payload

    with pytest.raises(LoadmeshError, match="failed its check"):
        await add_over(names(2), [("s000", "s001")], random_words(2, 0), off_by_one)
