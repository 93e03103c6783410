"""What to believe of a round's noisy totals. It is compiled, as NumPy's calls would take longer than the exchange."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from loadmesh.arrays import Floats
from loadmesh.compute.jit import kernel

CHANGE = 0.04  # the share of a cluster that changes sides in a round
# Residuals are clipped at so many radii, and further out for each e-fold of signal over noise.
_LEAST_REACH, _MORE_REACH = 0.6, 0.3
_SOFT = 0.9  # how soon clipping bends the mean of about a dozen correlated features
# A move counts as the border's from so many standard deviations beyond the noise, and is then stretched so much.
_DOUBT, _OVERSHOOT = 1.5, 1.7
# A centre is expected to move on by this share of its last squared move, and by this share of its radius.
_RESTLESS, _STIR = 0.7, 0.05
# The rows of `known`, which has a column for each cluster. Its restlessness is the expected square of its next move.
COUNT, CENTRE_VARIANCE, COUNT_VARIANCE, RADIUS, _RESTLESSNESS, REACH, FACTS = range(7)


@register_jitable(_nrt=False)
def slope(reach: Any, radius: Any) -> Any:
    """How much of a cluster's true offset is left in the mean of its residuals, once they are clipped at `reach`."""
    return (1 + (_SOFT * radius / reach) ** 4.0) ** -0.25


@register_jitable(_nrt=False)
def blend(known: Any, variance: Any, seen: Any, noise: Any) -> tuple[Any, Any]:
    """Two estimates weighted by their variances, and the variance of the result."""
    gain = variance / (variance + noise + 1e-300)
    return known + gain * (seen - known), gain * noise


@kernel("void(f8[:, ::1], f8)")
def set_reach(known: Floats, sigma: float) -> None:
    for j in range(known.shape[1]):
        radii = _LEAST_REACH + _MORE_REACH * np.log(max(known[COUNT, j], 1.0) / sigma / 4)
        known[REACH, j] = known[RADIUS, j] * min(max(radii, _LEAST_REACH), 2.5)


@kernel(f"void({'f8[:, ::1], ' * 6}{'f8[::1], ' * 3}f8[:, ::1], f8[::1], b1)")
def believe(
    known: Floats, centres: Floats, now: Floats, counts: Floats, residuals: Floats, squares: Floats,
    count_sigma: Floats, sigma: Floats, square_sigma: Floats, axes: Floats, profile: Floats, goes_on: bool,
) -> None:  # fmt: skip
    """Update `known` and `centres` from the totals of a round from `now`. `residuals` is used up.

    `axes` and `profile` are the eigenvectors of all customers' covariance, and its eigenvalues over their mean.
    """
    k, d = now.shape
    for j in range(k):
        own, centre, seen, is_moved = known[:, j], centres[j], residuals[j], False
        for f in range(d):
            # The loop moves the centre of a cluster that is too small, and little is known of it then.
            is_moved |= abs(now[j, f] - centre[f]) > 1e-6
        square = own[RADIUS] * own[RADIUS]
        doubt = own[COUNT_VARIANCE] + (1e12 if is_moved else CHANGE * CHANGE * own[COUNT] * own[COUNT])
        size, own[COUNT_VARIANCE] = blend(own[COUNT], doubt, counts[j, 0], count_sigma[j] * count_sigma[j])
        own[COUNT] = size = max(size, 1.0)
        variance = square if is_moved else own[CENTRE_VARIANCE] + own[_RESTLESSNESS]
        felt = size * slope(own[REACH], own[RADIUS])
        noise, excess, weight = sigma[j] * sigma[j] / (felt * felt), 0.0, 0.0
        # From here on `centre` is scratch, and has the mean residual along each axis.
        for axis in range(d):
            centre[axis] = 0
            for f in range(d):
                centre[axis] += seen[f] / felt * axes[f, axis]
            expected = variance * profile[axis] + noise
            excess += profile[axis] / (expected * expected) * (centre[axis] * centre[axis] - expected)
            weight += profile[axis] * profile[axis] / (expected * expected)
        # A move that neither the noise nor the centre's own error explains is the cluster's border moving on.
        travel = max(excess - _DOUBT * np.sqrt(2 * weight), 0.0) / weight
        # Where borders creep, as in a continuum, Lloyd's steps fall short by much the same factor every round.
        stretch = 1 + (_OVERSHOOT - 1) * travel / (travel + variance + noise) * goes_on
        own[CENTRE_VARIANCE], own[_RESTLESSNESS] = 0, _STIR * _STIR * square / d
        for axis in range(d):
            move, left = blend(0.0, (variance + travel) * profile[axis], centre[axis], noise)
            seen[axis] = stretch * move
            own[CENTRE_VARIANCE] += left / d
            own[_RESTLESSNESS] += _RESTLESS * seen[axis] * seen[axis] / d
        for f in range(d):
            centre[f] = now[j, f]
            for axis in range(d):
                centre[f] += seen[axis] * axes[f, axis]
            # On a grid, so that the last bits of another CPU's eigenvectors do not show.
            centre[f] = np.rint(centre[f] * 1e6) / 1e6
        error = square_sigma[j] / size
        own[RADIUS] = np.sqrt(
            max(blend(square, square * square / 16, squares[j, 0] / size, error * error)[0], square / 4)
        )
