"""Errors against two sizes: a user's table, or a measured grid of widths by sample sizes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ratecli.core.curves import Curve, grouped
from ratecli.core.subject import Subject
from ratecli.stats.codes import Caution
from ratecli.stats.compare import least_sufficient
from ratecli.stats.evidence import is_on_known_target
from ratecli.stats.joint import JointFit, JointForecast
from ratecli.stats.options import Options
from ratecli.stats.table import Axis, Second, Table
from ratecli.wording import abridged

_NO_FAULT = "width-limited", "diverged"  # the grid measures the first; its fit counts the second


@dataclass(frozen=True)
class Surface:
    """`slices` are the curves against samples, from the least width up. A table has none."""

    fit: JointFit
    slices: Sequence[Curve] = ()

    def __post_init__(self) -> None:
        self.fit.check()

    @cached_property
    def forecast(self) -> JointForecast:
        return JointForecast(self.fit)

    @cached_property
    def best_widths(self) -> dict[float, int]:
        """At each sample size, the least width whose error is not resolvably above the best."""
        found = least_sufficient([curve.fit for curve in self.slices])
        return {size: self.slices[k].setting("width") for size, k in found.items()}

    @property
    def schedule(self) -> float | None:
        """The power of the sample size with which the paper's width grows."""
        subject = self.slices[0].subject if self.slices else None
        return subject.width_schedule if subject else None


def measured_surfaces(
    curves: Sequence[Curve], axes: Sequence[str], options: Options
) -> list[Surface]:
    """One for each set of curves that differ only in width. `axes` orders the two sizes."""

    surfaces = []
    for slices in grouped(curves, lambda c: surface_label(c.fit.label, c.subject)):
        slices.sort(key=lambda curve: curve.setting("width"))
        tables = [curve.fit.data for curve in slices]
        sizes = {
            "samples": np.concatenate([table.size for table in tables]),
            "width": np.repeat([c.setting("width") * 1.0 for c in slices], list(map(len, tables))),
        }
        data = Table(
            surface_label(tables[0].label, slices[0].subject),
            Axis(axes[0]),
            tables[0].metric,
            sizes[axes[0]],
            np.concatenate([table.error for table in tables]),
            np.concatenate([table.seed for table in tables]),
            cautions=tuple(
                c for c in _doubts(slices) if not (options.floor and c.code == "noise-floor")
            ),
            limit=tables[0].limit,
            second=Second(Axis(axes[1]), sizes[axes[1]]),
        )
        plain = options.no_floor or (is_on_known_target(tables[0]) and not options.floor)
        surfaces.append(Surface(JointFit(data, replace(options, no_floor=plain)), slices))
    return surfaces


def surface_label(label: str, subject: Subject | None) -> str:
    """From that of a slice, which ends in its width."""
    return label.rpartition("width=")[0].strip() or (subject.name if subject else label)


def _doubts(slices: Sequence[Curve]) -> Iterator[Caution]:
    """Each doubt about the errors once, in the words for the widest network that has it."""
    found: dict[str, dict[int, Caution]] = {}
    for curve in slices:
        for caution in (*curve.fit.data.cautions, *curve.fit.error_cautions):
            if caution.code not in _NO_FAULT:
                found.setdefault(caution.code, {})[curve.setting("width")] = caution
    for by_width in found.values():
        last = by_width[max(by_width)]
        yield replace(last, message=f"At W = {abridged(map(str, by_width))}: {last.message}")
