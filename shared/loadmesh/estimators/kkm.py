"""Kernel k-means as a scikit-learn estimator."""

from loadmesh.estimators.base import DEFAULT_STARTS, Seed, SolverClusterer, Starts


class KernelKMeans(SolverClusterer):
    """Kernel k-means. Without `n_clusters`, K has the best Davies-Bouldin index of 2 to 8.

    `kernel` is "gaussian", "polynomial" or "sigmoid", on centred points; `gamma` defaults to 1 / (2 × total
    variance). `form` is "exact" (4·n² bytes), "trimmed" (reduced to `n_components`), "landmark" (with
    `n_landmarks`), or "auto", which is exact up to 3,000 points. `n_init="auto"` is 10 starts.
    A fitted model holds rows of the data.
    """

    solver = "kkm"

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        form: str = "auto",
        kernel: str = "gaussian",
        gamma: float | None = None,
        degree: int = 3,
        coef0: float = 1.0,
        n_components: int = 6,
        n_landmarks: int = 256,
        n_init: Starts = DEFAULT_STARTS,
        max_iter: int = 100,
        min_size: int = 1,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.form = form
        self.kernel = kernel
        self.gamma = gamma
        self.degree = degree
        self.coef0 = coef0
        self.n_components = n_components
        self.n_landmarks = n_landmarks
        self.n_init = n_init
        self.max_iter = max_iter
        self.min_size = min_size
        self.random_state = random_state
