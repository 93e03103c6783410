"""diffprivlib's k-means: `python diffprivlib_peer.py IN.npz OUT.npy`."""

import sys
from unittest import mock

import numpy as np

# Its forests do not import with today's scikit-learn, and its k-means does not need them.
sys.modules["diffprivlib.models.forest"] = mock.Mock()
from diffprivlib.models import KMeans  # noqa: E402

given = np.load(sys.argv[1])
points, k, epsilon = given["points"], int(given["k"]), float(given["epsilon"])
centres = [
    [
        KMeans(k, epsilon=epsilon, bounds=tuple(np.quantile(points, [cut, 1 - cut], axis=0)), random_state=draw)
        .fit(points)
        .cluster_centers_
        for draw in range(int(given["draws"]))
    ]
    for cut in (0, 0.01, 0.05, 0.15)
]
np.save(sys.argv[2], centres)
