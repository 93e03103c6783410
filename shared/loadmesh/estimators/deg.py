"""DBSCAN-EM-GMM as a scikit-learn estimator."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from loadmesh.arrays import Floats
from loadmesh.estimators.base import Seed, SolverClusterer
from loadmesh.solvers.deg.memberships import log_likelihood
from loadmesh.solvers.rules import Mixture


class DEG(SolverClusterer):
    """A Gaussian mixture with full covariances, whose K and start come from DBSCAN.

    `eps` is DBSCAN's radius, by default chosen from the data. EM stops when the mean log-likelihood changes
    by less than `tol`. A fitted one has `weights_`, `means_` and `covariances_`.
    """

    solver = "deg"
    rule_: Mixture

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        eps: float | None = None,
        min_samples: int = 5,
        max_iter: int = 300,
        tol: float = 1e-3,
        min_size: int = 1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.eps = eps
        self.min_samples = min_samples
        self.max_iter = max_iter
        self.tol = tol
        self.min_size = min_size
        self.random_state = random_state

    @property
    def weights_(self) -> Floats:
        return self.rule_.weights / self.rule_.weights.sum()

    @property
    def means_(self) -> Floats:
        return self.rule_.means

    @property
    def covariances_(self) -> Floats:
        factors = np.linalg.inv(self.rule_.whiteners)
        return factors @ factors.transpose(0, 2, 1)

    def predict_proba(self, X: ArrayLike) -> Floats:
        points = self._points(X, reset=False)
        return self.rule_.memberships(points)

    def score(self, X: ArrayLike, y: Any = None) -> float:
        """The mean log-likelihood of `X`."""
        return log_likelihood(self._points(X, reset=False), self.rule_)
