"""Which sites talk to which."""

from collections.abc import Collection, Iterable, Sequence

import networkx as nx

from loadmesh.consensus.shapes import Shape
from loadmesh.errors import InputError
from loadmesh.limits import MAX_SITES

Link = tuple[str, str]
# A named shape, or the links that the firewalls allow.
Topology = Shape | list[Link]

_LARGEST_COMPLETE = 12
_DEGREE = 6


def build_graph(sites: Sequence[str], topology: Topology = "auto", cut: Collection[Link] = ()) -> nx.Graph:
    """A connected graph on `sites` without the `cut` links.

    A named shape is a preference, so links are added to it where a cut has split it. A list is a limit, and
    is refused if it leaves the sites in parts.
    """
    if len(sites) > MAX_SITES:
        raise InputError(f"A run takes at most {MAX_SITES} sites, and this one has {len(sites)}.")
    graph = nx.Graph()
    graph.add_nodes_from(sites)
    if isinstance(topology, str):
        graph.add_edges_from((sites[a], sites[b]) for a, b in _shape(topology, len(sites)).edges)
    else:
        graph.add_edges_from((a, b) for a, b in topology if a != b and a in graph and b in graph)
    graph.remove_edges_from(cut)
    if isinstance(topology, str) and not nx.is_connected(graph):
        spare = nx.complement(graph)
        spare.remove_edges_from(cut)
        graph.add_edges_from(list(nx.k_edge_augmentation(graph, 1, avail=list(spare.edges), partial=True)))
    if not nx.is_connected(graph):
        parts = sorted(sorted(part) for part in nx.connected_components(graph))
        raise Disconnected(parts)
    return graph


class Disconnected(InputError):
    code = "disconnected"

    def __init__(self, parts: Iterable[Sequence[str]]) -> None:
        self.parts = [list(part) for part in parts]
        listed = " and ".join("{" + ", ".join(part) + "}" for part in self.parts)
        super().__init__(f"The links leave the sites in separate parts: {listed}. Allow a link between them.")


def _shape(shape: Shape, size: int) -> nx.Graph:
    if size < 3 or shape == "complete" or (shape == "auto" and size <= _LARGEST_COMPLETE):
        return nx.complete_graph(size)
    if shape == "auto":
        return nx.random_regular_graph(_DEGREE, size, seed=size)
    if shape == "star":
        return nx.star_graph(size - 1)
    return nx.cycle_graph(size) if shape == "ring" else nx.path_graph(size)
