"""How every kernel is compiled."""

import inspect
import logging
import re
import sys
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


@cache
def _sources(module: str) -> frozenset[int]:
    """Checksums of a module's source, and of every one of ours that it imports, however indirectly."""
    source = inspect.getsource(sys.modules[module])
    named = re.findall(r"^from (loadmesh\S*) import \(?\s*(\w+)", source, re.MULTILINE)
    imported = (whole if (whole := f"{home}.{name}") in sys.modules else home for home, name in named)
    return frozenset({zlib.crc32(source.encode())}).union(*map(_sources, imported))


class _Announcer(event.Listener):
    """Says why the first run after an install is slow. Loading from the cache raises no such event."""

    def on_start(self, compiling: event.Event) -> None:
        if compiling.data["dispatcher"].py_func.__module__.startswith("loadmesh."):
            logging.getLogger("loadmesh.compute").info("Compiling kernels for this CPU. This happens once.")
            self.on_start = self.on_end  # type: ignore[method-assign]

    def on_end(self, compiling: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


class _QuickCache(FunctionCache):
    """numba's own cache first loads all that the compiler could need, which doubles a short command's start."""

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba notices a change only in a kernel's own file, and would keep the old code of those that it calls.
        return super()._index_key(signature, codegen), *sorted(_sources(self._py_func.__module__))


def kernel(*signatures: str, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile without the GIL, cached on disk.

    With signatures the kernel is compiled, or loaded, when its module is imported. A parent that imports a
    module before it forks therefore pays for it once, and no call ever stalls on the compiler.
    """

    def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
        dispatcher: Any = numba.njit(nogil=True, error_model="numpy", no_cfunc_wrapper=True, **options)(function)
        dispatcher._cache = _QuickCache(function)
        for signature in signatures:
            dispatcher.compile(signature)
        dispatcher.disable_compile(bool(signatures))
        return dispatcher

    return compiled


# For what only kernels call, and allocates nothing. Its wrappers for Python would double the time to compile it.
BARE: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True}
bare = kernel(**BARE)
