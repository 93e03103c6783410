"""Density peaks as a scikit-learn estimator."""

from typing import Any, Self

from numpy.typing import ArrayLike
from pydantic import PositiveInt

from loadmesh.estimators.base import Clusterer, Seed
from loadmesh.solvers.peaks.counting import SAMPLE, find_peaks
from loadmesh.solvers.points import check_k
from loadmesh.solvers.rules import NearestPoint
from loadmesh.solvers.solution import SolverOptions


class _Options(SolverOptions):
    max_samples: PositiveInt


class DensityPeaks(Clusterer):
    """Clustering by density peaks (CFSFDP), which counts the clusters unless `n_clusters` is given.

    Without clear peaks, `abstained_` is true and all points form one cluster. `cluster_centers_` are the
    peaks. `density_` and `distance_` are the decision graph of the rows `sample_indices_`, at most
    `max_samples` of them. Any other point takes the label of the nearest of those.
    """

    def __init__(self, n_clusters: int | None = None, *, max_samples: int = SAMPLE, random_state: Seed = None) -> None:
        self.n_clusters = n_clusters
        self.max_samples = max_samples
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        limit = _Options.of(max_samples=self.max_samples).max_samples
        points = self._points(X, reset=True)
        if self.n_clusters is not None:
            check_k(points, self.n_clusters)
        peaks = find_peaks(points, self._rng(), k=self.n_clusters, max_share=1, max_samples=limit)
        self.labels_, self.cluster_centers_ = peaks.labels, peaks.centres
        self.n_clusters_, self.abstained_ = len(peaks.centres), peaks.count is None
        self.density_, self.distance_, self.sample_indices_ = peaks.density, peaks.distance, peaks.sampled
        self.rule_ = NearestPoint(points=points[peaks.sampled], labels=peaks.labels[peaks.sampled].tolist())
        return self
