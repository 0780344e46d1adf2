"""Every kind of problem, and the choice among them."""

from ratecli.errors import InputError, flag, suggest
from ratecli.problems.approximation import Approximation
from ratecli.problems.base import Problem
from ratecli.problems.rows import FromRows
from ratecli.problems.samples import FromSamples
from ratecli.settings.options import Given

PROBLEMS: list[type[Problem]] = [  # the first that suits the settings is meant
    FromRows,
    FromSamples,
    Approximation,
]


def read_problem(given: Given) -> Problem:
    for kind in PROBLEMS:
        if kind.suits(given):
            return kind.read(given)
    axes = dict.fromkeys(kind.against for kind in PROBLEMS)
    raise InputError(
        f"{flag.against} cannot be {given['against']}. {suggest(given['against'], axes)}"
    )
