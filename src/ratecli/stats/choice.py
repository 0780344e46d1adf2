"""The kind of fit that suits a table."""

from collections.abc import Sequence
from dataclasses import replace

from ratecli.stats.evidence import Check, has_limit, is_held_out
from ratecli.stats.fit import Fit
from ratecli.stats.held_out import HeldOutFit
from ratecli.stats.joint import JointFit
from ratecli.stats.options import Options
from ratecli.stats.table import Table


def fit_table(data: Table, options: Options, checks: Sequence[Check] = ()) -> Fit:
    """The fit to report, in as many sizes as the table has."""
    kind = JointFit if data.second else Fit
    if kind is Fit and is_held_out(data):
        if data.is_of_shares:
            options = replace(options, average="mean")
        is_plain = options.no_floor or options.law or options.deterministic or has_limit(data)
        kind = Fit if is_plain or data.axis.name == "steps" else HeldOutFit
    return kind(data, options, checks).with_floor_if_shown()
