"""Which sites talk to which."""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import networkx as nx

from loadmesh.consensus.schedule import plan_schedule
from loadmesh.consensus.shapes import Shape
from loadmesh.errors import InputError
from loadmesh.limits import MAX_SITES

Link = tuple[str, str]
# A named shape, or the links that the firewalls allow.
Topology = Shape | list[Link]


def build_graph(
    sites: Sequence[str], topology: Topology = "auto", cut: Collection[Link] = (), closed: Collection[str] = ()
) -> nx.Graph:
    """A connected graph on `sites` without the `cut` links. The `closed` sites cannot be dialled.

    A named shape is a preference, so links are added to it where a cut has split it. A list is a limit, and
    is refused if it leaves the sites in parts.
    """
    if len(sites) > MAX_SITES:
        raise InputError(f"A run takes at most {MAX_SITES} sites, and this one has {len(sites)}.")
    if not isinstance(topology, str):
        return _connected(_graph(sites, topology, cut))
    if topology == "complete" or len(sites) < 3:
        return _mended(sites, itertools.combinations(sites, 2), cut)
    if topology in ("line", "ring"):
        return _mended(sites, nx.utils.pairwise(sites, cyclic=topology == "ring"), cut)
    cuts = Counter(site for link in cut if set(link) <= set(sites) for site in link)
    hub = min(sites, key=lambda site: (cuts[site], site in closed))
    star = _mended(sites, ((hub, site) for site in sites), cut)
    if topology == "star":
        return star
    # A star has the fewest links and takes two steps, and only a complete graph takes one. A tie goes to that.
    cost = bytes_per_word(star, closed)
    if cost < 4 * (len(sites) * (len(sites) - 1) - cuts.total()):
        return star
    complete = _mended(sites, itertools.combinations(sites, 2), cut)
    return complete if bytes_per_word(complete, closed) <= cost else star


def bytes_per_word(graph: nx.Graph, closed: Collection[str] = ()) -> int:
    """What one word of a sum puts on the network. A link between two closed sites is two hops, through the relay."""
    hops = sum(1 + (a in closed and b in closed) for a, b in graph.edges)
    steps = len(plan_schedule(list(graph), list(graph.edges)))
    return 2 * hops * (4 + 8 * (steps - 1))


class Disconnected(InputError):
    code = "disconnected"

    def __init__(self, parts: Iterable[Sequence[str]]) -> None:
        self.parts = [list(part) for part in parts]
        listed = " and ".join("{" + ", ".join(part) + "}" for part in self.parts)
        super().__init__(f"The links leave the sites in separate parts: {listed}. Allow a link between them.")


def _graph(sites: Sequence[str], links: Iterable[Link], cut: Collection[Link]) -> nx.Graph:
    graph = nx.empty_graph(sites)
    graph.add_edges_from((a, b) for a, b in links if a != b and a in graph and b in graph)
    graph.remove_edges_from(cut)
    return graph


def _mended(sites: Sequence[str], links: Iterable[Link], cut: Collection[Link]) -> nx.Graph:
    graph = _graph(sites, links, cut)
    if not nx.is_connected(graph):
        spare = nx.complement(graph)
        spare.remove_edges_from(cut)
        graph.add_edges_from(list(nx.k_edge_augmentation(graph, 1, avail=list(spare.edges), partial=True)))
    return _connected(graph)


def _connected(graph: nx.Graph) -> nx.Graph:
    if not nx.is_connected(graph):
        raise Disconnected(sorted(sorted(part) for part in nx.connected_components(graph)))
    return graph
