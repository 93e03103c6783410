"""Transfer component analysis as a scikit-learn transformer."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt, ValidationError
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from loadmesh.arrays import Floats
from loadmesh.errors import InputError
from loadmesh.features.tca import FOURIER_FEATURES, FourierMap, transfer_components
from loadmesh.stored import Record, explain


class _Parameters(Record):
    n_components: PositiveInt | None
    kernel: Literal["rbf", "linear"]
    gamma: PositiveFloat | None
    mu: PositiveFloat
    n_fourier: PositiveInt


class TCA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Project onto the directions that keep the most variance while two domains' means agree.

    Time is linear in the number of rows, and no n × n matrix is formed. `kernel="rbf"` appends `n_fourier`
    random Fourier features to X; `gamma` defaults to 1 / (2 · the source's total variance). A smaller `mu`
    removes more of the difference. Without a target domain this is (kernel) PCA.

    Attributes: `components_` (n_components, mapped features), `mean_`, and `mmd_`, the distance between the
    domains' means before the projection (in the Fourier features, or in X for the linear kernel).
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        kernel: str = "rbf",
        gamma: float | None = None,
        mu: float = 1e-3,
        n_fourier: int = FOURIER_FEATURES,
        random_state: Any = 0,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.mu = mu
        self.n_fourier = n_fourier
        self.random_state = random_state

    def fit(self, X: Any, y: Any = None, *, X_target: Any = None, sample_domain: Any = None) -> Self:
        """Give the target domain as `X_target`, or mark its rows in X by a negative `sample_domain`."""
        try:
            given = _Parameters(**self.get_params())
        except ValidationError as error:
            raise InputError(f"TCA's {explain(error)}.") from None
        source, *target = self._domains(X, X_target, sample_domain)
        features = source.shape[1]
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31))
        gamma = given.gamma or 1 / (2 * (source.var(axis=0).sum() or 1))
        self.map_ = FourierMap.draw(features, gamma, rng, given.n_fourier if self.kernel == "rbf" else 0)
        count = given.n_components or features
        if count > self.map_.width:
            raise InputError(f"n_components={count} exceeds the {self.map_.width} mapped features.")
        # Sums of products lose precision far from the origin.
        self.origin_ = source.mean(axis=0)
        sides = [self.map_.scatter(side - self.origin_, np.ones(len(side))) for side in (source, *target)]
        joint = sides[0].joined(sides[1]) if target else sides[0]
        difference = sides[0].mean - sides[-1].mean
        self.components_ = transfer_components(joint.covariance, difference, given.mu)[:, :count].T
        self.mean_ = joint.mean
        self.mmd_ = float(np.linalg.norm(difference[features:] if self.kernel == "rbf" else difference))
        self._n_features_out = count
        return self

    def transform(self, X: Any) -> Floats:
        check_is_fitted(self)
        points = validate_data(self, X, reset=False, dtype=np.float64)
        return self.map_.times(points - self.origin_, self.components_.T) - self.components_ @ self.mean_

    def _domains(self, X: Any, X_target: Any, sample_domain: Any) -> list[Floats]:
        points = validate_data(self, X, dtype=np.float64)
        if sample_domain is None:
            given = [] if X_target is None else [validate_data(self, X_target, reset=False, dtype=np.float64)]
            return [points, *given]
        in_target = np.asarray(sample_domain) < 0
        if X_target is not None or in_target.shape != (len(points),) or len(set(in_target)) < 2:
            raise InputError(
                "sample_domain needs one number for each row of X, negative for the target domain and not for "
                "the source, with rows in both. It replaces X_target."
            )
        return [points[~in_target], points[in_target]]
