"""Particle swarm k-means as a scikit-learn estimator."""

from loadmesh.estimators.base import Seed, SolverClusterer
from loadmesh.solvers.kmeans.lloyd import TOLERANCE


class PSOKMeans(SolverClusterer):
    """k-means searched by a particle swarm. Without `n_clusters`, K has the best silhouette of 2 to 8.

    `form` is "refined" or "published". `max_iter` counts the swarm's steps; `tol` ends the last Lloyd run.
    """

    solver = "pso"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        form: str = "refined",
        n_particles: int = 30,
        max_iter: int = 50,
        tol: float = TOLERANCE,
        min_size: int = 1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.form = form
        self.n_particles = n_particles
        self.max_iter = max_iter
        self.tol = tol
        self.min_size = min_size
        self.random_state = random_state
