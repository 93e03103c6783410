"""Trimming a kernel matrix (Tsapanos et al., 2015): a row keeps as many entries as its cluster seems to hold.

A sorted row drops steeply where the point's own cluster ends, so each row votes for the sizes at which it is
steepest. A size is believed if its votes come to a multiple of it.
"""

import numpy as np

from loadmesh.arrays import Floats, Ints

STEEPEST = 0.1


def cluster_sizes(falling: Floats) -> Ints:
    """The size that each row settles on, given the rows in falling order."""
    n = len(falling)
    # Column c − 1 is the drop after the c largest entries, measured over three steps on either side.
    padded = np.pad(falling, ((0, 0), (2, 3)), mode="edge")
    slopes = padded[:, :n] - padded[:, 5:]
    rank = n - max(1, int(STEEPEST * n))
    votes = slopes >= np.partition(slopes, rank, axis=1)[:, rank, None]
    tally, sizes = votes.sum(axis=0), np.arange(1, n + 1)
    settled = np.zeros(n, int)
    while tally.any():
        multiple = np.maximum(np.round(tally / sizes), 1) * sizes
        scores = np.where(tally > 0, (1 - 1 / sizes) * np.exp(-np.abs(tally - multiple) / sizes), -1)
        winner = scores.argmax()
        voters = votes[:, winner] & (settled == 0)
        settled[voters] = sizes[winner]
        tally -= votes[voters].sum(axis=0)
    return settled


def trimmed(matrix: Floats) -> Floats:
    """An entry stays if its row or its column keeps it."""
    falling = np.sort(matrix, axis=1)[:, ::-1]
    kept = matrix >= falling[np.arange(len(matrix)), cluster_sizes(falling) - 1, None]
    return matrix * (kept | kept.T)
