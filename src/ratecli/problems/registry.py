"""Every kind of problem, and the choice among them."""

from ratecli.errors import InputError, flag, suggest
from ratecli.problems.approximation import Approximation
from ratecli.problems.base import Problem
from ratecli.problems.poisson import Poisson
from ratecli.problems.rows import FromRows
from ratecli.problems.samples import FromSamples
from ratecli.settings.curve import Measure
from ratecli.settings.options import Given

PROBLEMS: list[type[Problem]] = [  # the first that suits the settings is meant
    Poisson,
    FromRows,
    FromSamples,
    Approximation,
]


def read_problem(given: Given) -> Problem:
    axes = dict.fromkeys([*(kind.against for kind in PROBLEMS), "steps"])
    if (axis := given.get("against", Measure.against)) not in axes:
        raise InputError(f"{flag.against} cannot be {axis}. {suggest(axis, axes)}")
    return next(kind for kind in PROBLEMS if kind.suits(given)).read(given)
