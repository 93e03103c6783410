"""Generated points, and naive twins of the fast routines."""

import numpy as np


def rng(seed=0):
    return np.random.default_rng(seed)


def types(n, k, *, d=12, apart=10.0, seed=0):
    """Gaussian types of unequal size, spread and shape, whose closest two centres are `apart`."""
    random = rng(seed)
    shares, centres = random.uniform(1, 3, k), random.normal(size=(k, d))
    gaps = np.sqrt(squares(centres, centres))
    centres *= apart / gaps[gaps > 0].min()
    shapes = random.normal(size=(k, d, d)) / d**0.5 * random.uniform(0.5, 1.2, (k, 1, 1))
    truth = random.choice(k, n, p=shares / shares.sum())
    return centres[truth] + np.einsum("nij,nj->ni", shapes[truth], random.normal(size=(n, d))), truth


def squares(a, b):
    return np.square(a[:, None].astype(float) - b).sum(axis=2)


def variances(points, labels):
    """Each cluster's summed squared distance from its mean."""
    return np.array([points[labels == j].var(axis=0).sum() * (labels == j).sum() for j in np.unique(labels)])
