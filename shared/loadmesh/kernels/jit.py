"""How every kernel is compiled."""

import logging
from collections.abc import Callable
from typing import Any

import numba
from numba.core import event


class _Announcer(event.Listener):
    """Says why the first run after an install is slow. Loading from the cache raises no such event."""

    def on_start(self, compiling: event.Event) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("loadmesh."):
            logging.getLogger("loadmesh.kernels").info("Compiling kernels for this CPU. This happens once.")
            self.on_start = self.on_end  # type: ignore[method-assign]

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


def kernel(*signatures: str, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile without the GIL, cached on disk.

    With signatures the kernel is compiled, or loaded, when its module is imported. A parent that imports a
    module before it forks therefore pays for it once, and no call ever stalls on the compiler.
    """
    return numba.njit(list(signatures) or None, nogil=True, cache=True, error_model="numpy", **options)
