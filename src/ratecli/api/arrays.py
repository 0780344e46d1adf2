"""The command line's fit and comparison, on arrays."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ratecli.arrays import Array
from ratecli.errors import InputError, naming_keywords
from ratecli.render.as_json import comparison_fields, fit_fields
from ratecli.stats import compare as comparing
from ratecli.stats.fit import Fit
from ratecli.stats.forecast import Forecast, Prediction, Reach
from ratecli.stats.logs import are_counts
from ratecli.stats.options import Options
from ratecli.stats.table import Axis, Table, clash, combined, seed_number, side_of
from ratecli.study.analysis import Analysis
from ratecli.study.curves import Curve
from ratecli.subjects.checks.choice import fit_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Rate:
    """A fitted exponent. The fields are those of the same names in the JSON output."""

    label: str
    alpha: float
    ci: tuple[float, float] | None
    level: float
    stderr: float | None
    df: float | None
    method: str
    average: str
    constant: float | None
    floor: float | None
    sizes: list[float]
    errors: list[float]
    repeats: int
    local_orders: list[float]
    warnings: dict[str, str]  # each code's message
    trusted: bool  # False if any warning puts the exponent in doubt
    _curve: Curve = field(repr=False, compare=False)
    mended: list[dict[str, Any]] = field(default_factory=list)  # the defaults that its run raised
    # For the joint law, whose `sizes` are pairs:
    terms: list[dict[str, Any]] = field(default_factory=list)
    allocation: dict[str, Any] | None = None
    best_widths: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, curve: Curve) -> "Rate":
        fit, own = curve.fit, {one.name for one in fields(cls)}
        found = {name: value for name, value in fit_fields(curve).items() if name in own}
        found["alpha"] = math.nan if fit.alpha is None else fit.alpha
        found["local_orders"] = fit.local_orders.tolist()
        found["warnings"] = {caution.code: caution.message for caution in fit.cautions}
        return cls(**found, _curve=curve)

    def predict(self, size: float | tuple[float, float]) -> Prediction:
        """Return the `error` to expect at this `size`, and its `ci`. A joint law takes a pair."""
        sizes: Any = _positive("size", size).tolist()
        if np.shape(sizes) != (len(self._fit.axes),):
            raise InputError(f"predict takes {'a pair of sizes' if self.terms else 'one size'}.")
        return self._forecast.predict(tuple(sizes) if self.terms else sizes[0])

    def reach(self, error: float) -> Reach:
        """Return the `size` at which to expect this `error`, and its `ci`."""
        if (errors := _positive("error", error)).shape != (1,):
            raise InputError("reach takes one error. Call it once for each.")
        if (meant := self._forecast.misread(errors.item())) is not None:
            raise InputError(f"reach takes a distance from the limit. Give it {meant:g}.")
        return self._forecast.reach(errors.item())

    def plot(self, ax: "Axes | None" = None) -> "Figure":
        """Draw the errors against size with the fitted law, in these axes or a new figure."""
        from ratecli.render.figures.choice import best_figure

        if not self.sizes:
            raise InputError(f"{self.label} has no errors to draw. See its warnings.")
        return best_figure(Analysis("fit", [self._curve], {}), ax)

    @property
    def _fit(self) -> Fit:
        return self._curve.fit

    @property
    def _forecast(self) -> Forecast:
        if self._fit.forecast is None:
            raise InputError(f"{self.label} has no exponent, so no forecast. Measure more sizes.")
        return self._fit.forecast


@dataclass(frozen=True)
class Difference:
    """The gap alpha(b) - alpha(a). Holm's method adjusts `p` for all the pairs, but not `ci`."""

    a: str
    b: str
    difference: float
    ci: tuple[float, float] | None
    p: float | None
    verdict: Literal["a-faster", "b-faster", "unresolved"]
    paired: bool
    repeats_needed: int | None
    levels: list[comparing.Level] = field(default_factory=list, hash=False)  # b's error over a's
    trusted: bool = True  # whether both exponents are

    @classmethod
    def of(cls, pair: comparing.Comparison) -> "Difference":
        return cls(**comparison_fields(pair), levels=list(pair.levels()))


@naming_keywords()
def fit(
    sizes: ArrayLike,
    errors: ArrayLike,
    seeds: Sequence[Hashable] | ArrayLike | None = None,
    *,
    label: str = "",
    step: bool = False,
    level: float = 0.95,
    range: tuple[float | None, float | None] = (None, None),
    average: Literal["log", "mean"] = "log",
    floor: bool | None = None,
    no_floor: bool = False,
    deterministic: bool = False,
    limit: float | None = None,
    dim: int | None = None,
) -> Rate:
    """Fit error ~ constant * size^-alpha, or with `step`, constant * size^alpha.

    Either `sizes`, `errors` and `seeds` have an entry for each run, or `errors` has a row for each
    seed and a column for each size. The rows are seeds 0, 1, ... unless `seeds` names them.
    The other arguments are the command line's flags, and `floor=False` is `no_floor`.
    Bad input raises InputError.
    """
    size, error = _positive("sizes", sizes), _positive("errors", errors, limit)
    if size.ndim != 1 or error.ndim not in (1, 2) or error.shape[-1] != len(size):
        raise InputError(
            f"sizes has the shape {size.shape} and errors {error.shape}. Give one error for each "
            "size, or a row of such errors for each seed."
        )
    names = np.arange(len(error)) if seeds is None and error.ndim == 2 else seeds
    seed = None
    if names is not None:
        if (named := np.asarray(names)).shape != error.shape[:1]:
            raise InputError(f"seeds has the shape {named.shape}. Give {len(error)} of them.")
        seed = np.repeat([seed_number(str(name)) for name in named.tolist()], error[:1].size)
    if seeds is None and error.shape == (len(size),) * 2:
        _refuse_transposed(size, error)
    size = np.broadcast_to(size, error.shape).ravel()
    if dim is not None and (step or not dim >= 1):
        raise InputError("dim turns a count into a step. Give 1 or more, and not step.")
    axis = Axis("h" if step else "n", step, dim)
    data = Table(label, axis, "error", size, error.ravel(), seed, limit=limit)
    data = replace(data, side=side_of(np.asarray(errors, float), limit))
    if data.seed is not None and (rows := clash(combined(data.size, data.seed), data.error)):
        raise InputError(
            f"Runs {rows[0]} and {rows[1]} have the same size and seed, but different errors. "
            "Give each run its own seed."
        )
    if not (isinstance(range, tuple | list) and len(range) == 2):
        raise InputError(f"range cannot be {range!r}. Give a pair, such as (32, None).")
    options = Options(
        level, (range[0], range[1]), average, bool(floor), no_floor or floor is False, deterministic
    )
    found = fit_table(data, options)
    if found.estimate is None:
        raise InputError(next(c.message for c in found.cautions if c.code == "no-interval"))
    return Rate.of(Curve(found))


def compare(*rates: Rate) -> list[Difference]:
    """Compare every two results of `fit`, paired if they share seeds. Labels default to 1, 2..."""
    if len(rates) < 2 or not all(isinstance(rate, Rate) for rate in rates):
        raise InputError("compare takes two or more results of fit, as in compare(a, b).")
    fits = [
        replace(rate._fit, data=replace(rate._fit.data, label=rate.label or str(i)))
        for i, rate in enumerate(rates, 1)
    ]
    if any(len(fit.axes) > 1 for fit in fits):
        raise InputError("compare takes fits in one size, and not the joint law.")
    asked = (replace(fit.plain.options, range=(None, None), no_floor=False) for fit in fits)
    if len(set(asked)) > 1 or len({fit.axis for fit in fits}) > 1:
        raise InputError("These fits differ in more than their range. Give them the same options.")
    if len(pairs := comparing.compare(fits)) < math.comb(len(fits), 2):
        raise InputError("Two of these fits share too few sizes. Measure them at the same ones.")
    return list(map(Difference.of, pairs))


def _positive(name: str, values: ArrayLike, limit: float | None = None) -> Array:
    try:
        array: Array = np.ma.filled(np.ma.array(values, dtype=float, ndmin=1, copy=True), math.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of numbers: {error}") from error
    may_count = name == "errors"
    if limit is not None:
        array, name = abs(array - limit), f"The distance from the limit of {name}"
    valid = (array > 0) | ((array == 0) & (may_count and are_counts(array.ravel())))
    if len(faults := np.argwhere(~(valid & (array < math.inf)))):
        raise InputError(
            f"{name}{faults[0].tolist()} is {array[tuple(faults[0])]:g}, which has no finite "
            "logarithm. Mend it, or leave that run out."
        )
    return array


def _refuse_transposed(sizes: Array, errors: Array) -> None:
    """Refuse a square array of errors that follows the sizes down its columns, not its rows."""
    along, down = (errors.mean(axis)[np.argsort(sizes)] for axis in (0, 1))
    is_steady = len(sizes) > 2 and abs(np.sign(np.diff(down)).sum()) == len(sizes) - 1
    if is_steady and np.ptp(down) > max(2 * abs(along[0] - along[-1]), 0.15 * down.max()):
        raise InputError(
            "errors changes with the size down its columns, as in scikit-learn's learning_curve. "
            "Give the transpose, errors.T; or if each row is a seed, name them with seeds."
        )
