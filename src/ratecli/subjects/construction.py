"""The paper's explicit networks as a subject. They are built, and not trained."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

from ratecli.activations import properties
from ratecli.errors import InputError, flag
from ratecli.nets.cost import Cost
from ratecli.problems.approximation import Approximation
from ratecli.problems.base import Description
from ratecli.problems.theory import Regime, Theory, most_pieces
from ratecli.settings import SAMPLES_ONLY
from ratecli.settings.curve import Cells, Widths
from ratecli.settings.options import Given
from ratecli.stats.fit import Fit
from ratecli.stats.options import Options
from ratecli.stats.table import Axis, Row, Table
from ratecli.subjects.base import Grid, Job, Result
from ratecli.subjects.facts import largest_norms, norms_fact, pieces_fact
from ratecli.subjects.learner import ALL_SETTINGS, Fitted, Learner, activation_fields
from ratecli.targets.catalog import FAMILIES, Data
from ratecli.wording import count

if TYPE_CHECKING:
    from ratecli.subjects.construction_job import Blueprint

MAX_DEGREE, MAX_PIECES = 12, 10**6
_BYTES_TO_BUILD = 40  # for each parameter: signals, layers, and a file's copies
_MOST_COUNTED = 2**30  # parameters, past which a lower bound will do
_BUILDABLE = "gelu", "silu", "softplus", "tanh", "sigmoid"  # those that construct/stencils.py has
_ASSUMPTIONS = {"3.1": "smooth", "3.2": "Lipschitz", "3.3": "like a step or like ReLU"}


@dataclass(frozen=True)
class _AtStatedSmoothness(Approximation):
    """An analytic family has every smoothness, so for a construction one may be declared."""

    @property
    def draws(self) -> Data:
        family, data = FAMILIES.get(self.function.target), super().draws
        analytic = family and family.smoothness == math.inf
        return replace(data, recipe=data.recipe._replace(smoothness=None)) if analytic else data


@dataclass(frozen=True, kw_only=True)
class ConstructedNetworks(Learner):
    """A construction goes against width, but a job's size is the theorems' K, or ReLU's pieces."""

    kind = "constructed"
    takes = frozenset({"activation", "depth", "norm", "device", "dtype"})

    problem: Approximation
    grid: Cells = Cells()

    # Settings

    @classmethod
    def read(cls, given: Given, **parts: Any) -> Self:
        given = {"against": "width", **given, "norm": "none"}
        if given.get("activation") == "relu":
            given.pop("smoothness", None)
        return super().read(given, problem=_AtStatedSmoothness.read(given), **parts)

    def examined(self, given: Given) -> Self:
        _refuse_contradictions(given)
        found = super().examined(given)
        sizes = (_of_fold if found.is_folded else _of_theorem)(found, given)
        return found.changed(**sizes, repeats=found.repeats if found.is_random else 1)

    @property
    def is_folded(self) -> bool:
        return self.model.activation == "relu"

    @property
    def is_random(self) -> bool:
        return (target := self.problem.function.target) in FAMILIES and FAMILIES[target].random

    def inapplicable(self) -> dict[str, str]:
        unused = [*sorted(ALL_SETTINGS - self.takes), *SAMPLES_ONLY, *Widths.options()]
        unused += ["degree", "smoothness"] if self.is_folded else []
        return super().inapplicable() | {name: self.why_foreign(name) for name in unused}

    def why_foreign(self, name: str) -> str:
        return "to this construction"

    def idle(self, given: Given) -> dict[str, str]:
        reasons = super().idle(given)
        if given.get("norm", "none") != "none":
            reasons["norm"] = "to a construction, which has no bound"
        if not self.is_random and str(given.get("repeats", 1)) != "1":
            reasons["repeats"] = "where nothing is random, as they would be copies"
        return reasons

    # Jobs

    @property
    def size_setting(self) -> str:
        return "cells"

    @property
    def job_sizes(self) -> tuple[int, ...]:
        return self.grid.cells

    @property
    def is_deterministic(self) -> bool:
        return self.repeats == 1

    def require_sizes(self, options: Options) -> None:
        """A range is one of widths, which are not known before the networks are built."""
        super().require_sizes(replace(options, range=(None, None)))

    def blueprint(self, cells: int) -> "Blueprint":
        from ratecli.subjects.construction_job import Blueprint

        return Blueprint(self.problem, self.model, cells, self.grid.degree)

    def cost(self, job: Job) -> Cost:
        """Every parameter meets every point, and on a line the points grow with the cells."""
        depth, d = self.model.depth, min(self.problem.dim, 8)  # far past any that fits in memory
        if self.is_folded:
            return Cost(0.01 + 4e-8 * depth * job.size**depth)
        width = (2**d if depth == 7 else 1) * (5 + 4 * self.grid.degree) * (2.0 * job.size) ** d
        return Cost(0.1 + width**2 * (4e-7 * job.size if d == 1 else 1.2e-6))

    @property
    def memory(self) -> float:
        counted = self.blueprint(self.job_sizes[-1]).parameters(_MOST_COUNTED)
        return _BYTES_TO_BUILD * min(counted, 10**100)

    def run(self, job: Job, earlier: Result | None, threads: int) -> Result:
        return self.blueprint(job.size).measure(job, self.training.device)

    def refit(self, job: Job, result: Result) -> Fitted:
        """Build it again, which is quick, as it is too large to store."""
        return self.blueprint(job.size).fitted(job.seed)

    # What the output says of it

    def describe(self) -> Description:
        found, depth = self.problem.describe(), self.model.depth
        draws = count(self.repeats, "draw") if self.repeats > 1 else ""
        seed = f"seed {self.repetition.seed}" if self.is_random else ""
        theorem = 4.1 if depth == 6 else 4.4
        how = f"built as in Theorem {theorem}, with polynomials of degree {self.grid.degree}"
        how = "folded into K pieces by each layer" if self.is_folded else how
        return found.with_phrases(
            Target=[*found.phrases["Target"], draws, seed],
            Network=[self.name, f"depth {depth}", how],
        )

    def theory(self, rows: Sequence[Row]) -> Theory:
        if not isinstance(regime := self.problem.regime(), Regime):
            return regime
        if not self.is_folded:  # polynomials of its degree can use no more smoothness
            regime = replace(regime, s=min(regime.s, self.grid.degree + 1))
        return regime.approximation(self.model)

    def facts(self, rows: Sequence[Row], beside_errors: bool) -> Mapping[str, str]:
        if not beside_errors:
            return norms_fact(rows) | pieces_fact(self, rows)
        text = "grow as W^{linf:z.2f} in linf, and W^{l2:z.2f} in l2"
        return {"Norms": text.format(**powers)} if (powers := _norm_growth(rows)) else {}

    def grids(self, fit: Fit, rows: Sequence[Row]) -> list[Grid]:
        """Tabulate the average error and the largest norms over the targets."""
        built = [["K", "depth", "W", "parameters", "linf norm", "l2 norm", f"{self.metric} error"]]
        limits = [["K", "pieces", "(W+1)^(L-1)", "error", "lower bound"]]
        for width, error in zip(fit.sizes, fit.errors, strict=True):
            own = [row for row in rows if row.size == width]
            found, (linf, l2) = own[0].evidence, largest_norms(own)
            counts = found["cells"], found["depth"], width, found["parameters"]
            built.append([*map(str, counts), f"{linf:.2g}", f"{l2:.2g}", f"{error:.3e}"])
            if bound := found["lower_bound"]:
                pieces = found["cells"], found["pieces"], most_pieces(int(width), self.model.depth)
                limits.append([*map(str, pieces), f"{error:.3e}", f"{bound:.3e}"])
        return [built, limits] if len(limits) > 1 else [built]

    def json_fields(self, fit: Fit, rows: Sequence[Row]) -> dict[str, Any]:
        per_cell = fit.against("cells")
        return {
            "activation": activation_fields(self.model),
            "alpha_cells": per_cell and per_cell.value,
            "norm_growth": _norm_growth(rows),
        }


def _norm_growth(rows: Sequence[Row]) -> dict[str, float] | None:
    growth = {}
    for norm in "linf", "l2":
        sizes = [replace(row, error=row.evidence[f"norm_{norm}"]) for row in rows]
        if (decay := Fit(Table.of("", Axis("width"), norm, sizes)).alpha) is None:
            return None
        growth[norm] = -decay
    return growth


def _refuse_contradictions(given: Given) -> None:
    if given.get("against", "width") != "width":
        raise InputError(f"A construction sees no samples. Use {flag.against} width.")
    if given.get("problem", "fit") != "fit":
        raise InputError(f"A construction is built from the target's values. Drop {flag.problem}.")
    if given.get("inputs", "uniform") != "uniform":
        raise InputError(f"A construction is measured under uniform inputs. Drop {flag.inputs}.")
    if given.get("dtype") == "float32":
        raise InputError(
            "The constructions subtract nearly equal numbers, which float32 cannot do: their error "
            f"would be rounding. Drop {flag.dtype}."
        )
    if given.get("metric") == "h1":
        raise InputError(f"The theorems cover no h1 error. Use {flag.metric} l2, mse or linf.")


def _of_fold(stated: ConstructedNetworks, given: Given) -> dict[str, Any]:
    if stated.problem.function.target != "quadratic" or stated.problem.dim > 1:
        raise InputError(
            "relu is not smooth (Assumption 3.1), so the theorems exclude it. Its one construction "
            f"is for {flag.target} quadratic in one dimension; for other targets, use gelu or tanh."
        )
    fitting = [m for m in (2, 4, 8, 16, 32) if m ** (stated.model.depth - 1) <= MAX_PIECES] or [2]
    cells = stated.grid.cells if "cells" in given else tuple(fitting[-4:])
    if cells[-1] ** (stated.model.depth - 1) > MAX_PIECES:
        raise InputError(
            f"That network would have {cells[-1]}^{stated.model.depth - 1} linear pieces. Past "
            f"{MAX_PIECES:,}, its error nears float64's rounding. Lower {flag.cells} or "
            f"{flag.depth}."
        )
    return {"cells": cells}


def _of_theorem(stated: ConstructedNetworks, given: Given) -> dict[str, Any]:
    _check_activation(stated.model.activation)
    least = 7 if stated.metric == "linf" else 6
    depth = stated.model.depth if "depth" in given else least
    if not least <= depth <= 7:
        raise InputError(
            f"There is no construction of depth {depth} for the {stated.metric} error: Theorem 4.1 "
            f"has depth 6 for l2, and Theorem 4.4 depth 7 for linf. Drop {flag.depth}."
        )
    degree = stated.grid.degree
    if "degree" not in given and (smoothness := stated.problem.function.smoothness):
        degree = math.ceil(smoothness) - 1
    if degree > MAX_DEGREE:
        raise InputError(
            f"Polynomials of degree {degree} would drown in rounding. Use {flag.degree} "
            f"{MAX_DEGREE} or less."
        )
    cells = (
        stated.grid.cells if "cells" in given else _default_cells(stated.problem.dim, degree, depth)
    )
    return {"depth": depth, "degree": degree, "cells": cells}


def _default_cells(dim: int, degree: int, depth: int) -> tuple[int, ...]:
    """Choose sizes that end before rounding sets in, and take under a minute."""
    if dim == 1:
        return (4, 6, 8, 12, 16) if degree < 3 else (3, 4, 6, 8, 12) if degree < 4 else (2, 3, 4, 5)
    if dim == 2:
        return (2, 3, 4, 6) if depth == 6 and degree < 4 else (2, 3, 4)
    return (2, 3) if dim == 3 and depth == 6 else (1, 2)


def _check_activation(name: str) -> None:
    if name in _BUILDABLE:
        return
    unmet = [number for number, holds in properties(name).assumptions.items() if holds is False]
    reason = f"ratecli has no stencils for {name}"
    if unmet:
        lack = f"{name} is not {_ASSUMPTIONS[unmet[0]]} (Assumption {unmet[0]})"
        reason = f"{lack}, so the theorems exclude it"
    raise InputError(f"{reason}. Use {', '.join(_BUILDABLE)}.")
