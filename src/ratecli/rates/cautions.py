"""The reasons to distrust a curve. Each message names its cause and what to do next."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from statistics import geometric_mean

from ratecli.rates.checks import bound_effect, optimizer_effect
from ratecli.rates.fit import Fit

OPTIMIZER_SHIFT = 0.05  # of the exponent
OPTIMIZER_RATIO = 0.84  # of the error at a lone size; over four doublings, the same shift
BOUND_RATIO = 0.7
FITTING_GAP = 1.5
EDGE_SHARE = 0.75  # of the repeats at one size

SYMBOLS = {"samples": "n", "width": "W"}


@dataclass(frozen=True)
class Caution:
    code: str
    message: str


def measurement_cautions(fit: Fit) -> list[Caution]:
    """Doubts about the errors themselves."""
    rules = (
        _diverged,
        _optimizer,
        _bound,
        _precision,
        _undersampled,
        _series,
        _truncation,
        _grid_edges,
        _selection,
    )
    return [caution for rule in rules for caution in rule(fit)]


def cautions(fit: Fit) -> list[Caution]:
    """Doubts about the errors and about the exponent."""
    return [*measurement_cautions(fit), *_interval(fit)]


def _at(fit: Fit, sizes: Iterable[int]) -> str:
    return f"{SYMBOLS[fit.against]} = {', '.join(map(str, sorted(set(sizes))))}"


def _diverged(fit: Fit) -> Iterator[Caution]:
    if sizes := [row.size for row in fit.rows if row.status == "diverged"]:
        yield Caution(
            "diverged",
            f"Every candidate diverged in {len(sizes)} of {len(fit.rows)} runs "
            f"({_at(fit, sizes)}). They are left out, which may flatter the rest. Lower --lr.",
        )


def _optimizer(fit: Fit) -> Iterator[Caution]:
    if (effect := optimizer_effect(fit)) is None:
        return
    if effect.shift is None and effect.ratio < OPTIMIZER_RATIO:
        consequence = "so the error is partly the optimizer's"
    elif effect.shift is not None and effect.shift > OPTIMIZER_SHIFT:
        consequence = f"which moves the exponent by {effect.shift:+.2f}: it is the optimizer's too"
    else:
        return
    remedy = "Raise --steps, and leave --init and any --lr at their defaults."
    if fit.against == "width" and any(row.lr for row in fit.rows):
        remedy = "Use --solver lm."
    yield Caution(
        "optimizer-limited",
        f"More optimization at {_at(fit, [effect.size])} multiplies the error by "
        f"{effect.ratio:.2g}, {consequence}. {remedy}",
    )


def _bound(fit: Fit) -> Iterator[Caution]:
    if (effect := bound_effect(fit)) and effect.ratio < BOUND_RATIO:
        moves = "" if effect.shift is None else f" and the exponent moves by {effect.shift:+.2f}"
        yield Caution(
            "bound-active",
            f"The norm bound limits the error: without it, that at {_at(fit, [effect.size])} "
            f"is {effect.ratio:.2g} times as large{moves}. Raise --bound, or use --norm none.",
        )


def _precision(fit: Fit) -> Iterator[Caution]:
    sizes = [
        size
        for size, rows in fit.measured.items()
        if 2 * sum((row.error or 0) <= (row.resolution or 0) for row in rows) >= len(rows)
    ]
    if sizes:
        yield Caution(
            "precision-floor",
            f"At {_at(fit, sizes)}, errors reach the least that the arithmetic resolves, so they "
            "cannot keep falling. Use smaller sizes or a rougher target. Keep to float64.",
        )


def _undersampled(fit: Fit) -> Iterator[Caution]:
    gaps = {}
    for size, rows in fit.measured.items():
        ratios = [
            row.error / max(row.fitting_error, row.resolution or 0)
            for row in rows
            if row.error and row.fitting_error
        ]
        if ratios and (gap := geometric_mean(ratios)) > FITTING_GAP:
            gaps[size] = gap
    if gaps:
        yield Caution(
            "undersampled",
            f"At {_at(fit, gaps)}, the error is up to {max(gaps.values()):.3g} times that on the "
            "fitting points, so they limit it, not the width. Raise --points.",
        )


def _truncation(fit: Fit) -> Iterator[Caution]:
    if seeds := {row.seed for row in fit.rows if row.target_clipped}:
        yield Caution(
            "truncation-active",
            f"In {len(seeds)} of {len(fit.table)} repeats the target exceeds the truncation, "
            "which puts a floor under the error. Raise --truncate.",
        )


def _series(fit: Fit) -> Iterator[Caution]:
    if sizes := [row.size for row in fit.rows if row.series_resolved]:
        yield Caution(
            "series-resolved",
            f"At {_at(fit, sizes)}, the network could resolve the last frequency of the target's "
            "series, past which it is smoother than stated. Use smaller sizes or a larger "
            "--smoothness.",
        )


def _grid_edges(fit: Fit) -> Iterator[Caution]:
    sizes_by_edge: dict[str, list[int]] = {}
    for size, rows in fit.measured.items():
        for edge, count in Counter(edge for row in rows for edge in row.edges.split()).items():
            if count >= EDGE_SHARE * len(rows):
                sizes_by_edge.setdefault(edge, []).append(size)
    for edge, sizes in sorted(sizes_by_edge.items()):
        name, end = edge.replace("_", "-").split(":")
        yield Caution(
            "grid-edge",
            f"At {_at(fit, sizes)}, the {end}est --{name} keeps winning by a clear margin, so a "
            f"better value may lie beyond the grid. Add a {end}er one.",
        )


def _selection(fit: Fit) -> Iterator[Caution]:
    if any(row.selection == "test" for row in fit.rows):
        yield Caution(
            "optimistic-selection",
            "The test points chose the winners, as in the paper, so these errors are optimistic. "
            "Use --select validation for unbiased ones.",
        )


def _interval(fit: Fit) -> Iterator[Caution]:
    if fit.interval is None:
        if fit.alpha is None:
            message = "An exponent needs errors at two sizes or more, and there are fewer."
        elif sum(len(curve) > 1 for curve in fit.table.values()) < 2:
            message = "An interval needs two repeats or more. Use --repeats 5 or above."
        else:
            message = "All repeats gave the same slope, so they give no interval."
        yield Caution("no-interval", message)
    elif fit.interval[0] <= 0:
        yield Caution(
            "decay-not-established",
            "The interval reaches 0, so these runs do not show that the error falls. "
            "Raise --repeats, or widen the range of sizes.",
        )
