"""Which centre each point belongs to, for several starts at once."""

import numpy as np

from loadmesh.arrays import Floats, Ints


class Assignment:
    def __init__(self, points: Floats, weights: Floats | None, starts: int, k: int) -> None:
        self.points = points
        self.weights = np.ones(len(points)) if weights is None else weights
        self.labels = np.zeros((starts, len(points)), np.int32)

    def tally(self, centres: Floats, running: Ints) -> tuple[Floats, Floats]:
        c = centres[running]
        labels = ((c**2).sum(2)[:, :, None] - 2 * c @ self.points.T).argmin(1)
        self.labels[running] = labels
        member = (labels[:, None, :] == np.arange(c.shape[1])[:, None]) * self.weights
        return member.sum(2).astype(float), member @ self.points


def nearest(points: Floats, centres: Floats) -> Ints:
    return ((centres**2).sum(1) - 2 * points @ centres.T).argmin(1).astype(np.int32)
