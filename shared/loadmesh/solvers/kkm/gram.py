"""Kernel matrices, in float32 and a chunk of rows at a time."""

from collections.abc import Callable
from typing import Any

import numpy as np

from loadmesh.arrays import Floats
from loadmesh.compute.blas import one_blas_thread
from loadmesh.compute.threads import over_chunks
from loadmesh.errors import InputError
from loadmesh.solvers.kkm.kernel_function import KernelFunction


def default_gamma(points: Floats) -> float:
    """1 / (2 × total variance)."""
    return 1 / (2 * (float(points.var(axis=0, dtype=np.float64).sum()) or 1.0))


def _lifted(function: KernelFunction, offsets: Floats, left: bool) -> Floats:
    """Two more columns, with which one matrix product gives the kernel's argument."""
    scaled = offsets * np.sqrt(function.gamma)
    lifted = np.ones((len(offsets), offsets.shape[1] + 2), np.float32)
    if function.name == "gaussian":
        lifted[:, 2:] = scaled * np.sqrt(2)
        lifted[:, int(left)] = -np.einsum("ij,ij->i", scaled, scaled)
    else:
        lifted[:, 2:] = scaled
        lifted[:, :2] = (function.coef0, 0) if left else (1, 0)
    return lifted


def _filler(function: KernelFunction, origin: Floats, columns: Floats) -> Callable[..., Floats]:
    right = np.ascontiguousarray(_lifted(function, columns - origin, False).T)

    def fill(rows: Floats, out: Floats | None = None) -> Floats:
        values = np.matmul(_lifted(function, rows - origin, True), right, out=out)
        if function.name == "gaussian":
            return np.exp(values.clip(-60, 0, out=values), out=values)
        if function.name == "sigmoid":
            return np.tanh(values, out=values)
        if np.abs(values).max() > 1e30 ** (1 / function.degree):
            raise InputError("The polynomial kernel overflows on these points. Lower its gamma or its degree.")
        base = values.copy()
        for _ in range(function.degree - 1):
            values *= base
        return values

    return fill


def _chunk(columns: Floats) -> int:
    return 250_000 // len(columns) + 16


def over_gram(
    function: KernelFunction, origin: Floats, rows: Floats, columns: Floats, reduce: Callable[[Floats], Any]
) -> Any:
    """`reduce` of the kernel matrix (rows, columns), which is never held whole."""
    fill = _filler(function, origin, columns)
    with one_blas_thread():
        return np.concatenate(over_chunks(lambda a, b: reduce(fill(rows[a:b])), len(rows), _chunk(columns)))


def gram(function: KernelFunction, origin: Floats, points: Floats) -> Floats:
    """The whole kernel matrix, in 4·n² bytes."""
    fill, matrix = _filler(function, origin, points), np.empty((len(points), len(points)), np.float32)
    with one_blas_thread():
        over_chunks(lambda a, b: fill(points[a:b], matrix[a:b]), len(points), _chunk(points))
    return matrix


def principal_components(matrix: Floats, count: int, rng: np.random.Generator) -> Floats:
    """Kernel PCA of the points behind a kernel matrix, by subspace iteration."""

    def centred_product(vectors: Floats) -> Floats:
        vectors = (vectors - vectors.mean(axis=0)).astype(np.float32)
        image = np.concatenate(over_chunks(lambda a, b: matrix[a:b] @ vectors, len(matrix), 512)).astype(np.float64)
        return image - image.mean(axis=0)

    with one_blas_thread():
        basis = rng.normal(size=(len(matrix), min(count + 18, len(matrix))))
        for _ in range(5):
            basis = np.linalg.qr(centred_product(basis))[0]
        values, vectors = np.linalg.eigh(basis.T @ centred_product(basis))
        return (basis @ vectors * np.sqrt(values.clip(min=0)))[:, ::-1][:, :count]
