"""What the clustering estimators share."""

from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from loadmesh.arrays import Floats, Ints
from loadmesh.solvers.points import checked, within_squares
from loadmesh.solvers.registry import solve
from loadmesh.solvers.rules import Rule

Seed = int | np.random.Generator | np.random.RandomState | None
Starts = int | Literal["auto"]
DEFAULT_STARTS = 10


def count_starts(n_init: Starts) -> int:
    """scikit-learn's "auto" can be a single start, which often ends in a poor optimum. Here it is the default."""
    return DEFAULT_STARTS if n_init == "auto" else n_init


class Clusterer(ClusterMixin, BaseEstimator):
    """Once fitted: `labels_`, `n_clusters_`, `cluster_centers_`, and `rule_`, which labels new points."""

    n_clusters: int | None
    random_state: Seed
    rule_: Rule

    def _points(self, X: ArrayLike, *, reset: bool) -> Floats:
        # `checked` finds NaN in a quicker pass than scikit-learn, and says where it is.
        return checked(self._table(X, reset=reset))

    def _table(self, X: ArrayLike, *, reset: bool) -> ArrayLike:
        if not reset:
            check_is_fitted(self)
        elif type(X) is np.ndarray and X.dtype.kind == "f" and X.ndim == 2 and X.size:
            # All that scikit-learn would do with a plain table, which takes it a third as long as a small fit.
            self.n_features_in_ = X.shape[1]
            self.__dict__.pop("feature_names_in_", None)
            return X
        return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32], order="C", ensure_all_finite=False)

    def _rng(self) -> np.random.Generator:
        if isinstance(self.random_state, np.random.RandomState):
            return np.random.default_rng(self.random_state.randint(2**31))
        return np.random.default_rng(self.random_state)

    def predict(self, X: ArrayLike) -> Ints:
        points = self._points(X, reset=False)
        return self.rule_.label(points)


class SolverClusterer(Clusterer):
    """One of the registered solvers, whose options are the estimator's parameters.

    A fitted one also has `inertia_`, `n_iter_`, `k_source_` and `k_note_` (how K was reached) and `details_`.
    """

    solver: ClassVar[str]

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        points = self._points(X, reset=True)
        options = self.get_params()
        del options["n_clusters"], options["random_state"]
        if "n_init" in options:
            options["n_init"] = count_starts(options["n_init"])
        solution = solve(self.solver, points, self.n_clusters, self._rng(), **options)
        self.labels_, self.n_clusters_, self.rule_ = solution.labels, solution.k, solution.rule
        self.k_source_, self.k_note_, self.details_ = solution.k_source, solution.k_note, solution.details
        self.cluster_centers_, self.n_iter_ = solution.centres, solution.details.get("iterations", 1)
        self.inertia_ = float(within_squares(points, solution.labels, solution.centres).sum())
        return self
