"""The two halves of an EM step for Gaussians with full covariances, in float64."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import TABLE
from loadmesh.compute.jit import inner, kernel
from loadmesh.compute.simd import LANES, decay, fill, load, load_first, product, store, total

NEGLIGIBLE = 1e-14


@inner
def _half_mahalanobis(tile: Floats, mean: Floats, whitener: Floats, offsets: Floats) -> Floats:
    d = len(mean)
    for f in range(d):
        store(offsets, f * LANES, load(tile, f * LANES) - mean[f])
    squares = fill(0.0)
    for row in range(0, d, 4):
        a = b = c = e = fill(0.0)
        for f in range(min(row + 4, d)):
            x = load(offsets, f * LANES)
            a, b = a + x * whitener[row, f], b + x * whitener[row + 1, f]
            c, e = c + x * whitener[row + 2, f], e + x * whitener[row + 3, f]
        squares += (a * a + b * b) + (c * c + e * e)
    return squares * 0.5


@kernel(f"f8({TABLE}, {TABLE}, f8[:,:,::1], f8[::1], f8[:,::1], f8[:,:,::1])")
def expect(points: Floats, means: Floats, whiteners: Floats, priors: Floats, chances: Floats, scratch: Floats) -> float:
    """Fill `chances` (k, n rounded up to 16) and return the log-likelihood.

    `whiteners` have zero rows up to a multiple of 4, `priors` are the log densities at the means, and
    `scratch` is (2, d, 16).
    """
    (n, d), (k, width) = points.shape, chances.shape
    tile, offsets = scratch[0], scratch[1]
    likelihood = 0.0
    for first in range(0, n, LANES):
        count = min(LANES, n - first)
        for lane in range(LANES):
            for f in range(d):
                tile[f, lane] = points[np.uint64(first + min(lane, count - 1)), f]
        lowest = fill(np.inf)
        for j in range(k):
            surprise = _half_mahalanobis(tile, means[j], whiteners[j], offsets) - priors[j]
            store(chances, j * width + first, surprise)
            lowest = min(lowest, surprise)
        odds = fill(0.0)
        for j in range(k):
            chance = decay(load(chances, j * width + first) - lowest)
            store(chances, j * width + first, chance)
            odds += chance
        share = 1 / odds
        for j in range(k):
            store(chances, j * width + first, load(chances, j * width + first) * share)
        store(tile, 0, lowest)
        store(offsets, 0, odds - 1)
        likelihood += np.log(product(load_first(offsets, 0, count) + 1)) - total(load_first(tile, 0, count))
    return likelihood


@kernel(f"void({TABLE}, {TABLE}, f8[:,::1], f8[:,:,::1], u4[::1], f8[:,::1])")
def add_moments(points: Floats, means: Floats, chances: Floats, moments: Floats, queue: Ints, four: Floats) -> None:
    """Add each component's moments about its mean to `moments` (k, d + 2, d rounded up to 16).

    The rows are the lower triangle of the second moments, then the first, then the weight.
    """
    (n, d), width = points.shape, moments.shape[2]
    for j in range(len(means)):
        own = moments[j]
        waiting = np.uint64(0)
        for i in range(n):
            queue[waiting] = i
            waiting += np.uint64(chances[j, i] > NEGLIGIBLE)
        count, weight = np.int64(waiting), 0.0
        for first in range(0, count, 4):
            for place in range(4):
                i = queue[first + place if first + place < count else first]
                four[4, place] = chances[j, i] if first + place < count else 0.0
                for f in range(0, d, LANES):
                    offset = load_first(points, i * d + f, d - f) - load_first(means, j * d + f, d - f)
                    store(four, place * width + f, offset)
            weight += four[4, 0] + four[4, 1] + four[4, 2] + four[4, 3]
            for f in range(0, d, LANES):
                a, b = load(four, f) * four[4, 0], load(four, width + f) * four[4, 1]
                c, e = load(four, 2 * width + f) * four[4, 2], load(four, 3 * width + f) * four[4, 3]
                store(own, d * width + f, load(own, d * width + f) + ((a + b) + (c + e)))
                for row in range(np.uint64(f), np.uint64(d)):
                    at = np.int64(row) * width + f
                    sums = load(own, at) + a * four[0, row] + b * four[1, row]
                    store(own, at, sums + c * four[2, row] + e * four[3, row])
        own[d + 1, 0] += weight
