"""The refusal of rows that depend on each other in a way that their split does not allow for."""

import re
from collections.abc import Sequence

import numpy as np

from ratecli.errors import flag
from ratecli.tables import dependence
from ratecli.tables.faults import Faults
from ratecli.tables.roles import FILE_ORDER, OR_INDEPENDENT, may_name_time
from ratecli.tables.variables import Variable

_LAST_PART = re.compile(r"[-_./ ][^-_./ ]*$")


def find_groups(
    faults: Faults, response: Variable, inputs: Sequence[Variable], unused: Sequence[Variable]
) -> bool:
    """Whether there are any. Those of an `unused` column leak only if the inputs give them away."""
    source = faults.sheet.source
    codes = [one for one in inputs if dependence.acts_as_code(one, response, inputs)]
    codes += (one for one in unused if dependence.shows_in_inputs(one, response, inputs))
    stems = (one for one in unused if dependence.shows_in_inputs(_stems(one), response, inputs))
    if codes:
        one = max(codes, key=lambda one: (one.kind == "text" or one.is_whole, one.distinct))
        faults.withdraw("ignore", one.column)
        faults.add(
            f"{source}, column {one.name}: rows that share one of its {one.distinct:,} values "
            f"have a response of their own, as one subject's rows do. {OR_INDEPENDENT}",
            "group",
            one.column,
        )
    elif stem := next(stems, None):
        faults.add(
            f"{source}, column {stem.name}: rows whose names begin alike have a response of their "
            f"own, as one subject's rows do. Give {flag.group} a column with that beginning. "
            f"{OR_INDEPENDENT}"
        )
    elif size := dependence.cluster_size(inputs):
        faults.add(
            f"In {source}, rows lie in tight clusters of about {size}, as near copies or one "
            f"subject's rows do. Give {flag.group} a column that names them. {OR_INDEPENDENT}"
        )
    else:
        return False
    return True


def _stems(one: Variable) -> Variable:
    """Its texts without their last part, as P07 of P07_13."""
    if one.kind != "text":
        return one
    labels, places = np.unique([_LAST_PART.sub("", text) for text in one.labels], False, True)
    values = places[one.values.astype(int)].astype(float)
    return Variable(one.column, one.name, "text", values, tuple(labels))


def find_time(faults: Faults, response: Variable, inputs: Sequence[Variable]) -> None:
    source, down_the_file = faults.sheet.source, np.arange(float(len(response.values)))
    periods = (one for one in inputs if may_name_time(one.name) and one.distinct > 2)
    period = next((one for one in periods if one.is_sorted and not response.is_sorted), None)
    if along := next((one for one in inputs if dependence.walks(response, one)), None):
        message = f"{source}, column {along.name}: the response is a random walk along it."
        faults.add(f"{message} {OR_INDEPENDENT}", "time", along.column)
    elif slow := dependence.wandering(inputs, response):
        message = f"In {source}, {response.name} and {slow.name} drift from row to row."
        faults.add(f"{message} {OR_INDEPENDENT}", "time", FILE_ORDER)
    elif period and dependence.drifts(response, down_the_file):
        message = f"In {source}, the rows stand in order of {period.name}, and the response drifts."
        faults.add(f"{message} {OR_INDEPENDENT}", "time", FILE_ORDER)
