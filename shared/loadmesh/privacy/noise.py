"""Discrete Gaussian noise from a cryptographic stream, by the rejection method of Canonne, Kamath and Steinke."""

import math

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.jit import kernel

# From here on a sum of discrete Gaussians is one itself, to within 10⁻⁶⁰ in ρ (Kairouz et al., 2021, Theorem 11).
LEAST_SIGMA = 4.0
_BYTES_AHEAD = 2**16


@kernel("UniTuple(i8, 2)(f8[::1], i8, f8, i8[::1], i8)")
def _sample(uniform: Floats, used: int, sigma: float, out: Ints, made: int) -> tuple[int, int]:
    """Fill `out` from `made` on, until it is full or `uniform` runs out. Returns how far both have come."""
    width = math.floor(sigma) + 1.0
    while made < len(out) and used + 3 <= len(uniform):
        # The difference of two geometric draws is a discrete Laplace.
        draw = math.floor(-width * math.log(uniform[used])) - math.floor(-width * math.log(uniform[used + 1]))
        if uniform[used + 2] < math.exp(-((abs(draw) - sigma * sigma / width) ** 2) / (2 * sigma * sigma)):
            out[made] = draw
            made += 1
        used += 3
    return used, made


class Noise:
    """One stream, which only runs forward: no two draws share any of it."""

    def __init__(self, key: bytes) -> None:
        self._stream = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()
        self._uniform: Floats = np.empty(0)
        self._used = 0

    def draw(self, sigma: float, count: int) -> Ints:
        out, made = np.empty(count, np.int64), 0
        while True:
            self._used, made = _sample(self._uniform, self._used, sigma, out, made)
            if made == count:
                return out
            bits = np.frombuffer(self._stream.update(bytes(_BYTES_AHEAD)), "<u8") >> 11
            self._uniform, self._used = (bits + 1) / 2.0**53, 0
