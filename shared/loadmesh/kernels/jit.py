"""How every kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(*signatures: str, **options: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Compile without the GIL, cached on disk.

    With signatures the kernel is compiled, or loaded, when its module is imported. A parent that imports a
    module before it forks therefore pays for it once, and no call ever stalls on the compiler.
    """
    return numba.njit(list(signatures) or None, nogil=True, cache=True, error_model="numpy", **options)
