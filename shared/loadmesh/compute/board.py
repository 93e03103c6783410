"""Sharing out one round's jobs after another among threads that stay inside their kernel.

Waking a thread and passing it the GIL takes about as long as a round on 5,000 points. So the assistants watch a
board for the next round, and return to Python only once it has been empty for a moment. The leader takes jobs
too, and waits only for those that were taken: an assistant that is late, or never starts, holds up nothing.

The leader takes from the front and the others from the back, so that a job's data tends to stay in one core's cache.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from loadmesh.arrays import Ints
from loadmesh.compute.jit import inner

# A board's places: counts of the round's jobs, the two ends of those untaken, and whether another round is expected.
PLACES = 6
JOBS, UNTAKEN, UNDONE, FRONT, BACK, EXPECTED = range(PLACES)
# Looks at an empty board before an assistant leaves: some hundred microseconds.
_PATIENCE = 1000


def _atomic(operation: str) -> Any:
    """Apply LLVM's `operation` to one place, and return what was there. Other memory is ordered around it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        place = builder.gep(context.make_array(signature.args[0])(context, builder, args[0]).data, [args[1]])
        return builder.atomic_rmw(operation, place, args[2], "seq_cst")

    return intrinsic(lambda typing, array, place, value: (types.int64(array, types.int64, types.int64), generate))


_add, _swap = map(_atomic, ("add", "xchg"))


@intrinsic
def _give_way(typing: Any) -> Any:
    """Let another thread have this CPU, if one is waiting for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.call(
            cgutils.get_or_insert_function(builder.module, ir.FunctionType(ir.IntType(32), []), "sched_yield"), []
        )

    return types.void(), generate


@inner
def post(board: Ints, jobs: int) -> None:
    """Whatever the leader wrote before this is seen by whoever takes one of the jobs."""
    board[JOBS], board[FRONT], board[BACK] = jobs, 0, jobs - 1
    _swap(board, UNDONE, jobs)
    _swap(board, UNTAKEN, jobs)


@inner
def take(board: Ints, leads: bool) -> int:
    """The next job's number, or −1: for the leader when all are done, for an assistant when none has come."""
    looks = 0
    while leads or looks < _PATIENCE:
        if _add(board, UNTAKEN, -1) > 0:
            return int(_add(board, FRONT, 1) if leads else _add(board, BACK, -1))
        if _add(board, UNDONE if leads else EXPECTED, 0) == 0:
            break
        looks += 1
        _give_way()
    return -1


@inner
def finish(board: Ints) -> None:
    _add(board, UNDONE, -1)
