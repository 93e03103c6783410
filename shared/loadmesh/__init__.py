"""Shared customer segments from smart-meter data that never leaves its datacenter."""

from importlib import import_module
from typing import Any

# Imported on first use: scikit-learn alone takes a second, and most commands never need it.
_HOMES = {
    "DEG": "estimators.deg",
    "DensityPeaks": "estimators.density_peaks",
    "InputError": "errors",
    "KMeans": "estimators.kmeans",
    "KernelKMeans": "estimators.kkm",
    "LoadFeatures": "estimators.load_features",
    "MinMaxKMeans": "estimators.minmax",
    "Model": "analysis.model_file",
    "PSOKMeans": "estimators.pso",
    "TCA": "estimators.tca",
    "read": "readings.reader",
    "simulate": "simulation.simulate",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'loadmesh' has no attribute {name!r}")
    return getattr(import_module(f"loadmesh.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
