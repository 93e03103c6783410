"""MinMax k-means as a scikit-learn estimator."""

from loadmesh.estimators.base import Seed, SolverClusterer


class MinMaxKMeans(SolverClusterer):
    """k-means that lowers the largest cluster variance, started from Ward's hierarchy.

    The weights' exponent rises by `p_step` up to `p_max`, and `beta` is their memory. It stops rising
    where the total error would grow by `max_extra_error`; None is the published form. Without `n_clusters`, K
    comes from density peaks, or else from the Davies-Bouldin index.
    """

    solver = "minmax"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        p_max: float = 0.5,
        p_step: float = 0.01,
        beta: float = 0.3,
        max_extra_error: float | None = 0.05,
        max_iter: int = 300,
        tol: float = 1e-6,
        min_size: int = 1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.p_max = p_max
        self.p_step = p_step
        self.beta = beta
        self.max_extra_error = max_extra_error
        self.max_iter = max_iter
        self.tol = tol
        self.min_size = min_size
        self.random_state = random_state
