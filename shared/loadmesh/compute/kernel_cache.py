"""numba's cache on disk, made quicker to load and aware of the modules that a kernel draws on."""

import re
import sys
import zlib
from functools import cache
from typing import Any

import llvmlite.binding as llvm
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys


@cache
def sources(module: str) -> frozenset[int]:
    """Checksums of a module's source, and of every one of ours that it imports, however indirectly."""
    loaded: Any = sys.modules[module]
    source = loaded.__loader__.get_data(loaded.__file__)
    named = re.findall(rb"\nfrom (loadmesh\S*) import \(?\s*(\w+)", source)
    pairs = ((home.decode(), f"{home.decode()}.{name.decode()}") for home, name in named)
    return frozenset({zlib.crc32(source)}).union(*(sources(own if own in sys.modules else home) for home, own in pairs))


class _MachineCodeOnly(CompileResultCacheImpl):
    """numba also keeps what it needs to inline a function into others. That takes twice as long to load as the code."""

    def reduce(self, result: Any) -> Any:
        (name, kind, (code, _)), description, *rest, _ = super().reduce(result)
        outline = llvm.parse_assembly(f'define void @"{description.llvm_cpython_wrapper_name}"() {{ ret void }}')
        return (name, kind, (code, outline.as_bitcode())), description, *rest, ()


class KernelCache(FunctionCache):
    """For a kernel that no other kernel calls."""

    _impl_class = _MachineCodeOnly

    def __init__(self, function: Any, allocates: bool) -> None:
        super().__init__(function)
        self._allocates = allocates

    def load_overload(self, signature: Any, target_context: Any) -> Any:
        # numba's own first loads all that the compiler could need, which doubles a short command's start.
        if self._allocates:
            rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, target_context)

    def has(self, signature: Any, codegen: Any) -> bool:
        return self._index_key(signature, codegen) in self._cache_file._load_index()

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        # numba notices a change only in a kernel's own file, and would keep the old code of those that it calls.
        return super()._index_key(signature, codegen), *sorted(sources(self._py_func.__module__))
