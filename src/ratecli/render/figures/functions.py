"""Pictures of a target, and of a network beside it."""

from collections.abc import Callable

import numpy as np
from matplotlib.figure import Figure

from ratecli.arrays import Array
from ratecli.render import words
from ratecli.render.figures.canvas import COLOURS, COLUMN, canvas, label_decades
from ratecli.render.figures.texts import wrapped
from ratecli.targets.base import Target

Function = Callable[[Array], Array]


def target(function: Target, sample: tuple[Array, Array] | None) -> Figure:
    """Draw a target, on the plane through the centre if it has more than two dimensions."""
    with canvas(COLUMN, 2.8) as figure:
        axes = figure.subplots(subplot_kw={"xlabel": "x1"})
        if function.dim == 1:
            if sample:
                axes.scatter(sample[0][:, 0], sample[1], 3, "grey", alpha=0.5, lw=0)
            x = _slice(1, 1, 2048)
            axes.plot(x[:, 0], function(x), color=COLOURS[0])
            axes.set_ylabel("target")
        else:
            values = function(_slice(function.dim, 2, 128)).reshape(128, 128)
            figure.colorbar(axes.imshow(values, origin="lower", extent=(0, 1, 0, 1)))
            axes.set_ylabel("x2")
        axes.set_title(_caption(function, shown=2))
    return figure


def network(function: Target, predict: Function, bands: Array | None = None) -> Figure:
    """Draw the network beside its target along x1, and their difference.

    `bands` are points that resolve a construction, whose error spans many decades.
    """
    x = _slice(function.dim, 1, 2048) if bands is None else bands
    truth, output = function(x), predict(x)
    with canvas(COLUMN, 3.4) as figure:
        ratios = (2, 1) if bands is None else (1, 1.5)
        top, bottom = figure.subplots(2, sharex=True, height_ratios=ratios)
        top.plot(x[:, 0], truth, color=COLOURS[0], lw=3, alpha=0.4, label="target")
        top.plot(x[:, 0], output, "--", color=COLOURS[1], lw=1, label="network")
        top.legend(frameon=False)
        top.set_title(_caption(function, 1, x[0, -1]))
        if bands is None or not (gap := abs(output - truth)).any():
            bottom.axhline(0, color="grey", lw=0.5)
            bottom.plot(x[:, 0], output - truth, color=COLOURS[1])
            bottom.set(xlabel="x1", ylabel="network - target")
        else:
            bottom.semilogy(x[:, 0], gap, color=COLOURS[1], lw=0.7)
            bottom.set(xlabel="x1", ylabel="|network - target|")
            bottom.set_ylim(np.quantile(gap[gap > 0], 0.02), 2 * gap.max())
            label_decades(bottom)
    return figure


def _slice(dim: int, shown: int, count: int) -> Array:
    """Return a grid over the first `shown` axes, x1 varying fastest, with the others at 0.5."""
    x = np.full((count**shown, dim), 0.5)
    x[:, :shown] = np.stack(np.meshgrid(*[np.linspace(0, 1, count)] * shown), -1).reshape(-1, shown)
    return x


def _caption(function: Target, shown: int, others: float = 0.5) -> str:
    rest = f", with the other inputs at {others:.3g}" if function.dim > shown else ""
    text = f"{function.description}, smoothness {words.smoothness(function.smoothness)}{rest}"
    return wrapped(text, 0.8 * COLUMN)
