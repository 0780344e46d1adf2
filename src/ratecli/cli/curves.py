"""What every command with curves shares: compare them, judge them, and report."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Literal

from ratecli.cli import console
from ratecli.cli.flags import Output
from ratecli.cli.request import Request
from ratecli.rates.compare import compare
from ratecli.report import as_csv, as_json, markup, terminal, words
from ratecli.report.curve import Curve
from ratecli.report.results import Sweep

View = Literal["fit", "comparison", "measurements", "construction"]

_STATUSES = {"pass": 0, "fail": 1, "inconclusive": 3}
_TERMINAL = {
    "fit": terminal.fit,
    "comparison": terminal.comparison,
    "measurements": terminal.measurements,
    "construction": terminal.construction,
}


def require_exponents(curves: Sequence[Curve], fewest: int) -> None:
    """Refuse stored curves of which too few have enough sizes."""
    bare = [curve.fit for curve in curves if curve.fit.alpha is None]
    if bare and len(curves) - len(bare) < fewest:
        data = bare[0].data
        sizes = set(data.size[data.error > 0].tolist())
        bare[0].options.check_sizes(sizes, f"Measure {data.label} at more, or check the columns.")


def conclude(
    request: Request, view: View, families: Sequence[Sequence[Curve]], settings: Mapping[str, Any]
) -> Sweep:
    """A comparison is made within each family."""
    curves, gate = [curve for family in families for curve in family], request.gate
    settings = {**settings, **asdict(request.options)}
    if gate:
        low, high = (bound if math.isfinite(bound) else None for bound in (gate.low, gate.high))
        settings |= {"min": low, "max": high, "strict": gate.strict, "allow": gate.allow}
    if view != "comparison":
        ruling = gate.on_fits([curve.fit for curve in curves]) if gate else None
        return Sweep(curves, settings, ruling=ruling)
    fits = [[curve.fit for curve in family] for family in families]
    pairs = compare(*fits)
    return Sweep(curves, settings, pairs, gate.on_differences(fits, pairs) if gate else None)


def report(request: Request, view: View, sweep: Sweep) -> Output:
    errors = view in ("measurements", "construction")
    render: dict[str, Callable[[Sweep], str]] = {
        "table": _TERMINAL[view],
        "json": as_json.sweep,
        "csv": as_csv.measurements if errors else as_csv.fits,
        "markdown": partial(markup.markdown, errors=errors),
        "latex": partial(markup.latex, errors=errors),
    }
    yield render[request.format](sweep)
    if request.format in ("csv", "latex"):
        remark(sweep, quiet=False)
    if request.format != "table" and any(map(words.might_be_deterministic, sweep.fits)):
        hint = "hint: there is one value per size. If nothing is random, use --deterministic."
        console.note(hint, request.quiet)
    if request.plot:
        from ratecli.report.figures import exponents, rates

        draw = exponents.exponents if view == "fit" and exponents.has_trend(sweep) else rates.rates
        console.write_file(request.plot, draw(sweep, request.figure_kind), request.quiet)


def remark(sweep: Sweep, quiet: bool) -> None:
    console.note(terminal.remarks(sweep), quiet)


def status(sweep: Sweep) -> int:
    return _STATUSES[sweep.ruling.result] if sweep.ruling else 0
