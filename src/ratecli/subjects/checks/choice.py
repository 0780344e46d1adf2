"""The kind of fit that suits a table, with the checks that apply to it."""

from dataclasses import replace

from ratecli.stats.evidence import has_limit, is_held_out
from ratecli.stats.fit import Fit
from ratecli.stats.held_out import HeldOutFit
from ratecli.stats.joint import JointFit
from ratecli.stats.options import Options
from ratecli.stats.table import Table
from ratecli.subjects.checks.common import diverged_in_grid
from ratecli.subjects.checks.declaring import CHECKS


def fit_table(data: Table, options: Options) -> Fit:
    """Return the fit to report. The checks apply only to a table with one size."""
    if data.second:
        return JointFit(data, options, [diverged_in_grid]).with_floor_if_shown()
    kind = Fit
    if is_held_out(data):
        if data.is_of_shares:
            options = replace(options, average="mean")
        is_plain = options.no_floor or options.law or options.deterministic or has_limit(data)
        kind = Fit if is_plain or data.axis.name == "steps" else HeldOutFit
    return kind(data, options, CHECKS).with_floor_if_shown()
