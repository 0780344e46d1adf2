"""The column of a data set that is to be learned, as numbers or as classes."""

from dataclasses import replace
from typing import Any

import numpy as np

from ratecli.errors import InputError, flag
from ratecli.tables.names import words_of
from ratecli.tables.sheet import Sheet
from ratecli.tables.variables import TRUTHS, Variable, read_labels, read_variable

_MOST_CLASSES = 1000
_LABELS = {"label", "class", "category", "digit", "species", "letter"}
_AMOUNTS = {"count", "n", "num", "total", "amount", "quantity", "age", "days", "years", "visits"}


def read_response(sheet: Sheet, column: int, peers: list[int], task: str | None) -> Variable:
    """Text, if it holds classes."""
    found, where = read_variable(sheet, column, peers), f"{sheet.source}, column"
    if task == "regress" and sheet.declared.get(column) == "categories":
        found = read_variable(replace(sheet, declared={}), column, peers)
    if (found.kind, task) in (("text", "regress"), ("dates", "regress"), ("dates", None)):
        raise InputError(
            f"{where} {found.name}: to regress, the response must hold numbers, and it has "
            f"{sheet.cell(0, column)}. Choose another, or a model and a metric for classes."
        )
    if task == "regress" or (task is None and not _holds_classes(found)):
        return found
    labels = read_labels(sheet, column, as_classes=True)
    are_truths = any(label.lower() in TRUTHS for label in labels.labels)
    if found.is_whole and not are_truths and sheet.declared.get(column) != "text":
        values, places = np.unique(found.values, return_inverse=True)  # 1.0 is 1, and 2 before 10
        names = tuple(f"{value:z.0f}" for value in values if not np.isnan(value))
        labels = replace(labels, values=places + 0 * found.values, labels=names)
    if labels.distinct > min(len(labels.known) / 2, _MOST_CLASSES):
        raise InputError(
            f"{where} {found.name}: it holds {labels.distinct:,} different values, such as "
            f"{sheet.cell(0, column)}, which are too many to be classes. Choose another "
            "response" + (f", or drop {flag.task}." if found.kind == "numbers" else ".")
        )
    return labels


def _holds_classes(response: Variable) -> bool:
    """Text does, and so do a few whole numbers that are not named as an amount."""
    words = set(words_of(response.name))
    if not response.is_whole or (words & _AMOUNTS and response.distinct > 2):
        return response.kind == "text"
    few = not response.has_many_values and 5 * response.distinct <= len(response.known)
    return few or bool(words & _LABELS and 2 * response.distinct <= len(response.known))


def classes_of(sheet: Sheet, response: Variable) -> tuple[Any, ...]:
    """As the user would have them back."""
    if sheet.declared.get(response.column) == "text":
        return response.labels
    if (labels := response.labels) == ("False", "True"):
        return False, True
    is_whole = all(label.removeprefix("-").isdecimal() for label in labels)
    return tuple(map(int, labels)) if is_whole else labels
