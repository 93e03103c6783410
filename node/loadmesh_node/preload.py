"""Loading everything that a node will need, so that no run waits for the compiler, and forked nodes share it."""

from collections.abc import Iterable
from importlib import import_module

from loadmesh.compute.jit import load_kernels
from loadmesh.federation.stages import STAGES
from loadmesh.solvers.registry import SOLVERS
from loadmesh.stored import Record, Versioned

# By numba and cryptography, when they are first used.
_IMPORTED_LATE = "numpy.ma", "cryptography.hazmat.backends.openssl.backend"


def preload(solvers: Iterable[str], joins: bool = False) -> None:
    """Starts no thread and no gRPC."""
    stages = (f"loadmesh.federation.{stage.work.partition(':')[0]}" for stage in STAGES.values())
    for module in (
        "loadmesh_node.service",
        *_IMPORTED_LATE,
        *["scipy.optimize"] * joins,
        *stages,
        *(SOLVERS[solver] for solver in solvers),
    ):
        import_module(module)
    load_kernels()
    for record in (*Record.__subclasses__(), *Versioned.__subclasses__()):
        record.model_rebuild()


if __name__ == "__main__":
    preload(SOLVERS)
    load_kernels(rare=True)
