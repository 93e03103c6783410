"""Assignment by scaled squared distance, for MinMax k-means."""

import numpy as np

from loadmesh.arrays import Floats, Ints
from loadmesh.compute.blocks import TABLE, row_squares
from loadmesh.compute.jit import kernel
from loadmesh.compute.threads import over_chunks


@kernel(f"void({TABLE}, {TABLE}, Array(f8, 1, 'C', readonly=True), i4[::1], f8[:,::1])")
def _assign(points: Floats, centres: Floats, scales: Floats, labels: Ints, moments: Floats) -> None:
    k, d = centres.shape
    for i in range(len(points)):
        best, label = np.inf, 0
        for j in range(k):
            score = scales[j] * row_squares(points, i, centres, j)
            best, label = (score, j) if score < best else (best, label)
        labels[i] = label
        row = np.uint64(label)
        for f in range(d):
            moments[row, f] += points[i, f] - centres[row, f]
        moments[row, d] += best / scales[row]
        moments[row, d + 1] += 1


def assign_scaled(points: Floats, centres: Floats, scales: Floats) -> tuple[Ints, Floats, Floats, Floats]:
    """The labels, and each cluster's count, mean and summed squared distance from that mean."""
    labels = np.empty(len(points), np.int32)

    def assign(first: int, stop: int) -> Floats:
        moments = np.zeros((len(centres), centres.shape[1] + 2))
        _assign(np.ascontiguousarray(points[first:stop], np.float64), centres, scales, labels[first:stop], moments)
        return moments

    moments = np.sum(over_chunks(assign, len(points), 16_384), axis=0)
    counts = moments[:, -1]
    shifts = moments[:, :-2] / counts.clip(min=1)[:, None]
    return (
        labels,
        counts,
        centres + shifts,
        (moments[:, -2] - counts * np.square(shifts).sum(axis=1)).clip(min=0),
    )
