"""How every kernel is compiled: without the GIL, once for each CPU, and when it is first called.

The first kernel that is not on disk yet has all others of the imported modules compiled with it, side by side.
"""

import logging
import os
import subprocess
import sys
from collections.abc import Callable
from functools import cache, cached_property
from importlib import import_module
from typing import Any

import numba
from numba.core.compiler_lock import global_compiler_lock

from loadmesh.compute.kernel_cache import KernelCache, sources
from loadmesh.compute.threads import thread_count

Compile = Callable[[Callable[..., Any]], Callable[..., Any]]
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
# The longest kernel takes a third of the time of all.
_MOST_COMPILERS = 4
_HELP = (
    f"import gc, os, sys, {__name__} as jit; gc.disable(); jit._compile(sys.argv[1:], os.read(0, 1), 0); os._exit(0)"
)


class _Kernel:
    def __init__(self, function: Any, signatures: tuple[str, ...], is_rare: bool, options: dict[str, Any]) -> None:
        self.name, self.signatures, self.is_rare = f"{function.__module__}:{function.__name__}", signatures, is_rare
        self.dispatcher: Any = numba.njit(**_OPTIONS | options)(function)
        # numba calls this for arguments that it has no code for, and then calls the result with them.
        self.dispatcher._compile_for_args = self._first_call

    def _first_call(self, *_: Any, **__: Any) -> Any:
        _load([self])
        return self.dispatcher

    @cached_property
    def _cache(self) -> KernelCache:
        return KernelCache(self.dispatcher.py_func, self.dispatcher.targetoptions["_nrt"])

    @property
    def is_stored(self) -> bool:
        return all(self._cache.has(signature, self.dispatcher.targetctx.codegen()) for signature in self.signatures)

    def load(self) -> None:
        if not self.dispatcher.overloads:
            self.dispatcher._cache = self._cache
            for signature in self.signatures:
                self.dispatcher.compile(signature)
            self.dispatcher.disable_compile()


_kernels: list[_Kernel] = []


def kernel(*signatures: str, rare: bool = False, **options: Any) -> Compile:
    """For what only Python calls. It allocates nothing, unless `_nrt=True`. A `rare` one waits until it is called."""

    def made(function: Callable[..., Any]) -> Any:
        _kernels.append(own := _Kernel(function, signatures, rare, options))
        return own.dispatcher

    return made


def piece(**options: Any) -> Compile:
    """For what only kernels call. Python must not: it has no wrapper for that, which would double the time."""

    def made(function: Callable[..., Any]) -> Any:
        dispatcher = numba.njit(**_OPTIONS | {"no_cpython_wrapper": True} | options)(function)
        # numba would compile it once more for each constant that it is called with.
        typed = dispatcher.get_call_template
        dispatcher.get_call_template = lambda given, named: typed(tuple(map(numba.types.unliteral, given)), named)
        return dispatcher

    return made


bare, inner = piece(), piece(forceinline=True)


def load_kernels(rare: bool = False) -> None:
    """Of the modules imported so far, so that no call stalls on the compiler, and forked processes share them."""
    _load([each for each in _kernels if rare or not each.is_rare])


def _load(wanted: list[_Kernel]) -> None:
    with global_compiler_lock:
        if not all(each.is_stored for each in wanted):
            _announce()
            missing = [each for each in _kernels if (each in wanted or not each.is_rare) and not each.is_stored]
            _side_by_side(sorted(missing, key=lambda each: -len(sources(each.name.partition(":")[0]))))
        for each in wanted:
            each.load()


@cache
def _announce() -> None:
    logging.getLogger("loadmesh.compute").info("Compiling kernels for this CPU. This happens once.")


def _side_by_side(kernels: list[_Kernel]) -> None:
    """numba compiles one function at a time, so other processes help. They take their jobs' numbers from a pipe."""
    jobs, feed = os.pipe()
    os.write(feed, bytes(range(len(kernels))))
    os.close(feed)
    names, first = [each.name for each in kernels], os.read(jobs, 1)
    command = [sys.executable, "-Pc", _HELP, *names]
    others = [
        subprocess.Popen(command, stdin=jobs, stderr=subprocess.DEVNULL)
        for _ in range(min(thread_count(), _MOST_COMPILERS, len(kernels)) - 1)
    ]
    try:
        _compile(names, first, jobs)
    finally:
        os.read(jobs, len(kernels))
        os.close(jobs)
        for other in others:
            other.wait()


def _compile(names: list[str], job: bytes, jobs: int) -> None:
    while job:
        import_module(names[job[0]].partition(":")[0])
        next(each for each in _kernels if each.name == names[job[0]]).load()
        job = os.read(jobs, 1)
