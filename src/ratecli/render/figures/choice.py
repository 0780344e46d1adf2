"""The figure that suits a result, by itself or in a user's axes."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ratecli.errors import InputError
from ratecli.render.figures import exponents, joint, panels, rates
from ratecli.render.figures.canvas import plain_text
from ratecli.study.analysis import Analysis
from ratecli.wording import count


def best_figure(analysis: Analysis, ax: Axes | Sequence[Axes] | None = None) -> Figure:
    """Draw the exponents if a number was varied and they are the point, or else the errors."""
    if ax is not None:
        return _draw_into(np.ravel(np.array(ax, dtype=object)).tolist(), analysis)
    if analysis.is_joint:
        return joint.figure(analysis)
    draw = exponents.figure if _shows_exponents(analysis) else rates.figure
    return draw(analysis, _panels(analysis))


def _shows_exponents(analysis: Analysis) -> bool:
    if analysis.view != "fit" or analysis.settings.keys() & {"predict", "reach"}:
        return False
    setting = exponents.abscissa(analysis)
    return exponents.suits(analysis) and exponents.is_numeric(setting, analysis.curves)


def _panels(analysis: Analysis, most: int = panels.MOST_PANELS) -> list[panels.Panel]:
    if _shows_exponents(analysis):
        return panels.of_exponents(analysis, exponents.abscissa(analysis), most)
    return panels.of_errors(analysis, most)


def _draw_into(every: list[Axes], analysis: Analysis) -> Figure:
    """Draw into a user's axes. If they are too few, curves of the same quantity share one."""
    if not (every and all(isinstance(axes, Axes) for axes in every)):
        raise InputError("ax must be matplotlib axes, or several, as plt.subplots gives them.")
    with plain_text():
        if analysis.is_joint:
            joint.draw_into(every, analysis)
        elif len(found := _panels(analysis, len(every))) > len(every):
            raise InputError(
                f"These curves measure {count(len(found), 'different thing')}. Give a list of "
                f"{len(found)} axes, or leave out ax."
            )
        elif _shows_exponents(analysis):
            exponents.draw_into(every[: len(found)], analysis, found)
        else:
            rates.draw_into(every[: len(found)], found)
    for axes in every:  # whose texts were made under the user's style
        for text in axes.xaxis.label, axes.yaxis.label, axes.title:
            text.set(parse_math=False, usetex=False)
    figure = every[0].figure.figure
    assert figure is not None
    return figure
