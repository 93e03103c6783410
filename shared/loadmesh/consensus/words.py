"""The arithmetic of a global sum: masking 32-bit words, averaging them, and back.

A sum is a few hundred words, made once a round. NumPy would spend ten times as long on its calls as on the work.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import inner, kernel

_WORDS, _WHOLE, _REAL = (f"Array({kind}, 1, 'C', readonly=True)" for kind in ("u4", "i4", "f8"))


@inner
def _check(words: Ints, sites: int) -> int:
    """Linear modulo 2³², so the sites' checks add up to the total's. Odd factors catch any one wrong word."""
    check = sites
    for i in range(len(words)):
        check += (i * 2654435762 | 1) * int(np.int64(words[i]))
    return check & 0xFFFFFFFF


@kernel(f"void({_WORDS}, {_WORDS}, i4[::1], f8[::1])")
def seal(words: Ints, masks: Ints, sealed: Ints, value: Floats) -> None:
    """Mask the words and one more that checks them, into `sealed` and, as real numbers, into `value`."""
    for i in range(len(sealed)):
        sealed[i] = (np.int64(words[i]) if i < len(words) else _check(words, 1)) + np.int64(masks[i])
        value[i] = sealed[i]


@kernel(*(f"i8(f8[::1], {received}, f8[::1], f8)" for received in (_WHOLE, _REAL)))
def average(value: Floats, received: Floats, weights: Floats, step: float) -> int:
    """Move `value` one step towards the neighbours', which lie end to end in `received`.

    Returns the first neighbour that sent NaN or a value out of range, or −1.
    """
    length = len(value)
    for i in range(length):
        pull = 0.0
        for neighbour in range(len(weights)):
            theirs = np.float64(received[np.uint64(neighbour * length + i)])
            if not abs(theirs) < 2.0**64:
                return neighbour
            pull += weights[neighbour] * (theirs - value[i])
        value[i] += pull / step
    return -1


@kernel("b1(f8[::1], i8, u4[::1])")
def unseal(mean: Floats, sites: int, total: Ints) -> bool:
    """Write the sum of the sites' words to `total`. False if it is not whole, or fails its check."""
    whole = 0.0
    for i in range(len(mean)):
        whole = np.rint(mean[i] * sites)
        if not (abs(mean[i] * sites - whole) < 0.25 and abs(whole) <= 2.0**31 * sites):
            return False
        if i < len(total):
            total[i] = np.int64(whole)
    return bool(np.int64(whole) & 0xFFFFFFFF == _check(total, sites))
