"""Loading everything that a node will need, so that nodes forked afterwards share it."""

from collections.abc import Iterable
from importlib import import_module

from loadmesh.solvers.registry import SOLVERS
from loadmesh.stored import Record


def preload(solvers: Iterable[str]) -> None:
    """Starts no thread and no gRPC."""
    for module in ("loadmesh_node.service", *(SOLVERS[solver] for solver in solvers)):
        import_module(module)
    for record in Record.__subclasses__():
        record.model_rebuild()
