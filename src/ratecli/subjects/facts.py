"""The lines that the output gives on a curve's networks, each under its heading."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean, geometric_mean, median_low

from ratecli.problems.theory import piece_limit
from ratecli.stats.table import Axis, Row
from ratecli.subjects.learner import Learner
from ratecli.wording import count, listing

_STARTS = {
    "structured": "the structured start (a linear fit)",
    "shallow": "evenly spread neurons at depth 2",
    "even": "evenly spread neurons",
    "broad": "broad neurons",
    "respaced": "knots that share the error equally",
    "spread": "neurons of spread slopes",
    "torch": "torch's own start",
    "mirrored": "the mirrored start, which ignores the target",
    "folded": "folds",
    "narrower": "the network of the width before",
}


def largest_norms(rows: Sequence[Row]) -> tuple[float, float]:
    linf, l2 = (max(row.evidence[name] or 0 for row in rows) for name in ("norm_linf", "norm_l2"))
    return linf, l2


def norms_fact(rows: Sequence[Row]) -> dict[str, str]:
    if not any(row.error for row in rows):
        return {}
    linf, l2 = largest_norms(rows)
    reach = "reach" if len(rows) > 1 else "have"
    return {"Norms": f"the weights {reach} {linf:.4g} in linf and {l2:.4g} in l2"}


def start_fact(rows: Sequence[Row]) -> dict[str, str]:
    ways = Counter(
        f"{'by descent from' if row.evidence['descended'] else 'with no descent, as'} {start}"
        for row in rows
        if (start := _STARTS.get(row.evidence["start"]))
    )
    if len(ways) <= 1:
        return {"Found": next(iter(ways))} if ways else {}
    shares = (f"{number:,} {way}" for way, number in ways.most_common())
    return {"Found": f"of {ways.total():,} networks, {listing(list(shares))}"}


def width_fact(subject: Learner, rows: Sequence[Row]) -> dict[str, str]:
    if subject.model.tunes_width and (tuned := [row for row in rows if row.error]):
        ends = [
            f"{median_low(row.evidence['width'] for row in tuned if row.size == size):,} at "
            + Axis(subject.against).at([size])
            for size in dict.fromkeys([tuned[0].size, tuned[-1].size])
        ]
        return {
            "Width": f"tuning {'typically ' if subject.repeats > 1 else ''}chose {listing(ends)}"
        }
    if not (checked := [row for row in rows if row.evidence["wider_error"]]):
        return {}
    where, ratio = Axis(subject.against).at([checked[0].size]), _ratio(checked, "wider_error")
    return {"Width": f"more neurons at {where} would multiply the error by {ratio:.2f}"}


def bound_fact(rows: Sequence[Row]) -> dict[str, str]:
    if not (felt := [row for row in rows if row.evidence["unbounded_error"]]):
        return {}
    return {
        "Bound": f"{len(felt):,} of {count(len(rows), 'network')} came near it. Lifting it would "
        f"multiply their errors by {_ratio(felt, 'unbounded_error'):.2f}"
    }


def _ratio(rows: Sequence[Row], evidence: str) -> float:
    average = fmean if rows[0].metric == "error-rate" else geometric_mean
    others, errors = zip(*((row.evidence[evidence], row.error) for row in rows), strict=True)
    return average(others) / average(errors)


def pieces_fact(subject: Learner, rows: Sequence[Row]) -> dict[str, str]:
    if not (counts := [row for row in rows if row.evidence["pieces"]]):
        return {}
    last = max(counts, key=lambda row: (row.size, row.evidence["pieces"]))
    most, where = last.evidence["pieces"], Axis(subject.against).at([last.size])
    model = subject.setup_of(last).model
    found = f"{'up to ' if len(counts) > 1 else ''}{most:,} straight pieces at {where}"
    return {
        "Pieces": f"{found}, where the most possible is {piece_limit(model.width, model.depth)}"
    }
