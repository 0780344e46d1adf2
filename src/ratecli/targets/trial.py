"""Try a target out, to refuse now what would give no error worth fitting."""

import numpy as np

from ratecli.arrays import Array
from ratecli.errors import InputError
from ratecli.targets.base import Target, show_point
from ratecli.targets.data import stream

_RADII = 0.1 ** np.arange(0.5, 10.1, 0.5)  # of the boxes that close in on the most extreme value
_POLE = 30  # the growth over the last five powers of ten: that of a distance to the power -0.3


def try_out(target: Target) -> None:
    """At the cube's centre and corners too."""
    points = stream(0, "probe").random((61, target.dim))
    values = target(np.vstack([points, np.full((1, target.dim), 0.5), points.round()]))
    if not np.allclose(target(points[:7]), values[:7], rtol=0, atol=1e-5 * abs(values).max()):
        raise InputError(
            f"The target {target.description} gave two values at one point. It must depend on that "
            "point alone; for noise, use --noise."
        )


def refuse_poles(target: Target) -> None:
    """Near one, a few test points would decide the error, and its integral would not settle."""
    rng = stream(0, "poles")
    points = rng.random((1024, target.dim))
    centre = np.median(values := target(points))

    def highest(points: Array, values: Array) -> tuple[float, Array]:
        return abs(values - centre).max(), points[abs(values - centre).argmax()]

    peaks = [highest(points, values)]
    for radius in _RADII:
        low, high = (np.clip(peaks[-1][1] + side * radius, 0, 1) for side in (-1, 1))
        points = rng.uniform(low, high, (32, target.dim))
        peaks.append(max(peaks[-1], highest(points, target(points)), key=lambda peak: peak[0]))
    (height, place), (earlier, _) = peaks[-1], peaks[len(peaks) // 2]
    if height > _POLE * earlier > 1e-12 * abs(centre):
        raise InputError(
            f"The target {target.description} grows without bound near {show_point(place)}, so "
            f"the integral of its error does not settle. Make it bounded on [0,1]^{target.dim}."
        )
