"""What the output says of a curve's networks."""

from collections.abc import Callable, Sequence
from statistics import geometric_mean

from ratecli.stats.table import Axis, Row
from ratecli.subjects.common.theory import piece_limit


def largest_norms(rows: Sequence[Row]) -> tuple[float, float]:
    """In linf and in l2."""
    linf, l2 = (max(row.evidence[name] or 0 for row in rows) for name in ("norm_linf", "norm_l2"))
    return linf, l2


def norms(rows: Sequence[Row]) -> dict[str, str]:
    if not any(row.error for row in rows):
        return {}
    linf, l2 = largest_norms(rows)
    reach = "reach" if len(rows) > 1 else "have"
    return {"Norms": f"the weights {reach} {linf:.4g} in linf and {l2:.4g} in l2"}


def pieces(rows: Sequence[Row], width_at: Callable[[int], int], depth: int) -> dict[str, str]:
    """Those of the largest network that has a count."""
    if not (counts := [(row.size, found) for row in rows if (found := row.evidence["pieces"])]):
        return {}
    size, most = max(counts)
    where, limit = Axis(rows[0].against).at([size]), piece_limit(width_at(size), depth)
    found = f"{'up to ' * (len(counts) > 1)}{most:,} straight pieces at {where}"
    return {"Pieces": f"{found}, where the most possible is {limit}"}


def width(rows: Sequence[Row]) -> dict[str, str]:
    """What the width check found."""
    checked = [row for row in rows if row.evidence["wider_error"]]
    if not checked:
        return {}
    ratio = geometric_mean(row.evidence["wider_error"] / row.error for row in checked)
    where = Axis(rows[0].against).at([checked[0].size])
    return {"Width": f"more neurons at {where} would multiply the error by {ratio:.2f}"}
