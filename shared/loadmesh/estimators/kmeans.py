"""k-means as a scikit-learn estimator."""

import warnings
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning

from loadmesh.arrays import Floats
from loadmesh.errors import InputError
from loadmesh.estimators.base import DEFAULT_STARTS, Clusterer, Seed, Starts, count_starts
from loadmesh.solvers.choose_k import choose
from loadmesh.solvers.kmeans.lloyd import TOLERANCE
from loadmesh.solvers.kmeans.plain_kmeans import Options
from loadmesh.solvers.kmeans.starts import best_of, random_seeds, seeds
from loadmesh.solvers.points import check_k, checked, checked_with_squares, count_distinct, within_squares
from loadmesh.solvers.rules import NearestCentre


def _checked_weights(values: ArrayLike | None, count: int) -> Floats | None:
    if values is None:
        return None
    weights = np.asarray(values, dtype=np.float64)
    if weights.shape != (count,):
        raise InputError(f"sample_weight must have one value for each of the {count} rows, not shape {weights.shape}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError("Each sample weight must be finite and at least zero, and they cannot all be zero.")
    return weights


class KMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Clusterer):
    """k-means: the best of `n_init` starts; "auto" is 10.

    `n_clusters=None` chooses K from the data. `init` is "k-means++", "random" or an array of centres, which
    is one start. A start stops once a round changes its error by less than `tol` of itself; with `tol=0` it
    runs until no label changes.
    """

    def __init__(
        self,
        n_clusters: int | None = 8,
        *,
        init: Literal["k-means++", "random"] | ArrayLike = "k-means++",
        n_init: Starts = DEFAULT_STARTS,
        max_iter: int = 300,
        tol: float = TOLERANCE,
        random_state: Seed = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.random_state = random_state

    def _starts(self, points: Floats, weights: Floats | None, count: int) -> Floats:
        k = self.n_clusters
        weighty = points if weights is None or weights.all() else points[weights > 0]
        if not isinstance(self.init, str):
            start = checked(self.init)
            if start.shape != (expected := (k or len(start), points.shape[1])):
                raise InputError(f"init has the shape {start.shape}, but n_clusters and the data need {expected}.")
            check_k(weighty, len(start))
            return start[None]
        k = choose(weighty, k, rng := self._rng(), 1).k
        if isinstance(k, int) and k <= len(weighty) and (distinct := count_distinct(weighty, k)) < k:
            message = f"There are only {distinct} distinct point(s), so {k} clusters became {distinct}."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
            k = distinct
        check_k(weighty, k)
        if self.init not in ("k-means++", "random"):
            raise InputError(f"init must be 'k-means++', 'random' or an array of centres, not {self.init!r}.")
        return random_seeds(weighty, k, rng, count) if self.init == "random" else seeds(points, k, rng, count, weights)

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        options = Options.of(n_init=count_starts(self.n_init), max_iter=self.max_iter, tol=self.tol)
        points, squares = checked_with_squares(self._table(X, reset=True))
        weights = _checked_weights(sample_weight, len(points))
        starts = self._starts(points, weights, options.n_init)
        best = best_of(
            points, starts, weights=weights, squares=squares, min_size=0, tol=options.tol, max_rounds=options.max_iter
        )
        self.labels_, self.cluster_centers_ = best.labels, best.centres
        if isinstance(self.init, str):
            # Many starts reach one optimum in different orders. Sorting leaves no trace of which one won.
            order = np.lexsort(best.centres.T[::-1])
            self.labels_, self.cluster_centers_ = (
                np.argsort(order).astype(np.int32)[best.labels],
                best.centres[order],
            )
        self.inertia_, self.n_iter_ = best.error, best.rounds
        self.n_clusters_ = self._n_features_out = len(best.centres)
        self.rule_ = NearestCentre(centres=self.cluster_centers_)
        return self

    def transform(self, X: ArrayLike) -> Floats:
        """The distance from each point to each centre."""
        points = self._points(X, reset=False)
        return cdist(points, self.cluster_centers_)

    def score(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the squared error of `X`."""
        points = self._points(X, reset=False)
        weights = _checked_weights(sample_weight, len(points))
        squares = within_squares(points, self.rule_.label(points), self.cluster_centers_)
        return -float((squares if weights is None else weights * squares).sum())
