"""Raise the defaults that a check has found to limit an exponent.

A warning carries the value that it advises. If the user left that setting alone, all the curves
that are compared with each other get that value, and are measured again. What is raised depends
only on the results and the settings, and on no clock or estimate, so every machine mends alike.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ratecli.study.curves import Curve
from ratecli.subjects.arms import Study
from ratecli.subjects.base import Subject
from ratecli.wording import as_flag, spelled

MOST_ROUNDS = 3
BUDGET = f"{MOST_ROUNDS} rounds, and the solver's most steps and largest network"
UNFINISHED = "This run was stopped while it mended a default. To finish, repeat its command."

_FREE = "bound", "dtype"  # which add little work, so that no budget limits them
_ALSO_SET_BY = {"width_growth": "width"}  # to raise the first would change the second


def mended(study: Study, groups: Sequence[Sequence[Curve]]) -> Study | None:
    """Return the next round's study, if there is one. The curves have the study's labels."""
    arms = dict(study.arms)
    for curves in groups:
        for name, value in _advised(study, curves).items():
            free = (c.fit.label for c in curves if _is_free(study, c.fit.label, name))
            raised = {label: _raised(arms[label], name, value) for label in free}
            if name in _FREE or all(subject.is_within_budget for subject in raised.values()):
                arms |= raised
    return None if arms == study.arms else replace(study, arms=arms)


def why_stopped(study: Study, curves: Sequence[Curve]) -> str:
    """Say what a run that has finished mending would still have raised, if anything."""
    advised = _advised(study, curves).items()
    flags = " ".join(f"{as_flag(name)} {spelled(v)}".removesuffix(" true") for name, v in advised)
    return flags and f"Mending stopped at its budget of {BUDGET}. To go on, add {flags}."


def _advised(study: Study, curves: Sequence[Curve]) -> dict[str, Any]:
    """Return the highest value that a warning advises for each setting that may be raised."""
    found: dict[str, Any] = {}
    for curve in curves:
        if curve.fit.alpha is not None:
            for name, value in (one for c in curve.fit.plain.error_cautions for one in c.raises):
                if _is_free(study, curve.fit.label, name):
                    found[name] = max(value, found.get(name, value))
    return found


def _is_free(study: Study, label: str, name: str) -> bool:
    stated = study.stated.get(label, {name})  # a command's curve may have another label
    is_given = name in stated or _ALSO_SET_BY.get(name) in stated
    return not is_given and study.arms[label].uses(name)


def _raised(subject: Subject, name: str, value: Any) -> Subject:
    now = subject.values()[name]
    is_lower = np.finfo(now).bits < np.finfo(value).bits if name == "dtype" else now < value
    return subject.raised({name: value}) if is_lower else subject
