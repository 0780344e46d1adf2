"""Measure, load and train from Python, as the commands run, fit and train do."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ratecli import console
from ratecli.api.arrays import Difference, Rate
from ratecli.api.data import with_data_carried
from ratecli.arrays import Array
from ratecli.errors import NO_TORCH, ExplainedError, InputError, RunError, flag, naming_keywords
from ratecli.render import as_json, markup
from ratecli.render.show import FORMATS, ONE_MODEL_FORMATS, write_files, write_model
from ratecli.settings import COMPARISON, FIT, GATE, NAMES, READING, STUDY_KEYS, TRAINING_KEYS
from ratecli.stats.compare import compare
from ratecli.stats.gate import Ruling
from ratecli.study.analysis import Analysis, View
from ratecli.study.config import Config, Flags
from ratecli.study.pipeline import Outcome, Share, carry_out
from ratecli.study.request import Arms, Request
from ratecli.study.single import OneModel
from ratecli.study.within import check_comparable
from ratecli.study.work import DryRun
from ratecli.tables.frames import is_table, sheet_of
from ratecli.usercode import Carried, afresh

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from ratecli.subjects.saving import Predictor


@dataclass(frozen=True, repr=False)
class Report:
    """The result of `measure` or `load`. It prints as the command's output."""

    _analysis: Analysis
    _format: str = "table"

    @cached_property
    def fits(self) -> list[Rate]:
        """Return a rate for each curve. Its alpha is NaN if the curve has too few errors."""
        return list(map(Rate.of, self._analysis.curves))

    @cached_property
    def comparisons(self) -> list[Difference]:
        """Return the differences within groups, or else between all curves that are comparable."""
        pairs, fits = self._analysis.comparisons, self._analysis.fits
        if not (pairs or self._analysis.view == "comparison" or self._analysis.is_joint):
            with suppress(InputError):
                check_comparable([fit.data for fit in fits])
                pairs = compare(fits) if len({fit.plain.options for fit in fits}) == 1 else []
        return list(map(Difference.of, pairs))

    @property
    def measurements(self) -> list[dict[str, Any]]:
        """Return a row for each size and seed, as in the JSON; `pandas.DataFrame` takes these."""
        return [row.cells() for row in self._analysis.rows]

    @property
    def gate(self) -> Ruling | None:
        """Return the gate's ruling, with a `result` and a `reason`. It is true only for a pass."""
        return self._analysis.ruling

    def to_dict(self) -> dict[str, Any]:
        return json.loads(as_json.text(self._analysis))

    def plot(self, ax: "Axes | Sequence[Axes] | None" = None) -> "Figure":
        """Draw the figure of --plot. `ax` may give the axes to use: one, or one per panel."""
        from ratecli.render.figures.choice import best_figure

        return best_figure(self._analysis, ax)

    def __repr__(self) -> str:
        return FORMATS[self._format](self._analysis).rstrip("\n")

    def _repr_markdown_(self) -> str:
        return markup.markdown(self._analysis)


@dataclass(frozen=True, repr=False)
class Trained:
    """The result of `train`. It prints as the command's output."""

    _one: OneModel
    _format: str = "table"

    @property
    def errors(self) -> dict[str, float]:
        """Return the model's error in each metric, by the metric's name."""
        return self._one.errors

    @property
    def model(self) -> Any:
        """Return the torch module, on the CPU, or the fitted estimator."""
        return (self._one.predictor or self._one.fitted).model

    @property
    def classes(self) -> list[Any]:
        """Return the labels of the classes, or an empty list if the model predicts numbers."""
        return list(self._one.split.labels)

    @property
    def warnings(self) -> dict[str, str]:
        return {caution.code: caution.message for caution in self._one.curve.fit.error_cautions}

    def predict(self, x: Any) -> NDArray[Any]:
        """Return the values, (n,), at points of the shape (n, d), or on a line also (n,).

        If it has learned from a data set, x may also be a frame or a dict of columns.
        """
        if predictor := self._one.predictor:
            return predictor.predict(x)
        dim = self._one.split.dim
        try:
            points = np.asarray(x.detach().cpu() if hasattr(x, "detach") else x, float).copy()
        except (TypeError, ValueError) as error:
            raise InputError(f"predict takes an array of numbers: {error}") from error
        points = points.reshape(-1, 1) if dim == 1 and points.ndim < 2 else points
        if points.shape[1:] != (dim,):
            raise InputError(
                f"predict takes the shape (n, {dim}), not {points.shape}. Give each point a row."
            )
        return self._one.fitted.predict(points) if len(points) else np.empty(0)

    def predict_proba(self, x: Any) -> Array:
        """Return each row's probabilities, with a column for each of the `classes`."""
        if not self._one.predictor:
            raise InputError("This model gives no chances of classes. Use predict.")
        return self._one.predictor.predict_proba(x)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file, as the setting `save` does."""
        console.write_file(Path(path).expanduser(), self._one.as_bytes(), quiet=True)

    def __reduce__(self) -> tuple[Any, ...]:
        if not self._one.predictor:
            raise TypeError("A model of a target cannot be pickled whole. Use save, or its model.")
        return self._one.predictor.__reduce__()

    def to_dict(self) -> dict[str, Any]:
        return json.loads(ONE_MODEL_FORMATS["json"](self._one))

    def __repr__(self) -> str:
        return ONE_MODEL_FORMATS[self._format](self._one).rstrip("\n")


def measure(*, compare: bool = False, **settings: Any) -> Report:
    """Run the study that these keys would make in a file, with underscores for dashes.

    `target`, `activation` and `model` may be functions. With `compare`, as in that command, the
    output has the differences, and a gate bounds them. Bad input raises InputError.
    """
    with _flags(settings, "run", [*STUDY_KEYS, *COMPARISON]) as flags:
        return _report(
            Request.of(flags, "comparison" if compare or "versus" in flags else "fit", FORMATS)
        )


def load(source: Any, *more: Any, compare: bool = False, **options: Any) -> Report:
    """Fit a run folder or a table, or compare several. The options are the commands' flags.

    A table is a file, a data frame or a dict of columns.
    """
    keys = *READING, "dim", *FIT, *GATE, *NAMES, *COMPARISON, "format", "json", "plot", "quiet"
    paths = [
        _source(one, f"table {k}" if more else "table") for k, one in enumerate((source, *more), 1)
    ]
    with _flags(options, "fit", keys) as flags:
        view: View = "comparison" if compare or more or "versus" in flags else "fit"
        return _report(Request.of(flags, view, FORMATS, Arms(paths, paths)))


def _source(source: Any, name: str) -> str:
    if isinstance(source, str | PathLike):
        return str(Path(source).expanduser())
    if not is_table(source):
        raise InputError(
            f"load takes a path, a data frame or a dict of columns, not {type(source).__name__}. "
            "For arrays, use fit."
        )
    return Carried(name, sheet_of(name, source))


def load_model(path: str | PathLike[str], allow_pickle: bool = False) -> "Predictor":
    """Load a model that `train` saved from a data set.

    Any model other than ratecli's own network needs `allow_pickle`.
    """
    from ratecli.subjects.saving import from_bytes

    try:
        return from_bytes(Path(path).expanduser().read_bytes(), str(path), allow_pickle)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


def train(**settings: Any) -> Trained:
    """Train one network or model, as the command does. The settings are its flags."""
    with _flags(settings, "train", [key for key in TRAINING_KEYS if key != "config"]) as flags:
        request = Request.of(flags, "training", ONE_MODEL_FORMATS)
        analysis = carry_out(request, show=lambda _: None)
        assert isinstance(analysis, Analysis)
        write_model(request.output, one := OneModel.of(analysis))
        return Trained(one, request.output.format)


def _report(request: Request) -> Report:
    reports: list[Report] = []

    def show(outcome: Outcome) -> None:
        assert not isinstance(outcome, DryRun)
        analysis = outcome.analysis() if isinstance(outcome, Share) else outcome
        reports.append(Report(analysis, request.output.format))
        write_files(request.output, analysis)

    try:
        carry_out(request, show)
    except ExplainedError as error:
        error.report = reports[0] if reports else None
        raise
    return reports[0]


@contextmanager
def _flags(keywords: dict[str, Any], command: str, keys: Collection[str]) -> Iterator[Flags]:
    selection = (
        {"case": str(keywords.pop("case"))} if "case" in keys and keywords.get("case") else {}
    )
    try:
        with (
            naming_keywords(),
            afresh(),
            Config.of(with_data_carried(keywords), command, keys).under(selection) as flags,
        ):
            if "dry_run" in flags:
                raise InputError(
                    f"Only the command line makes a dry run. Drop {flag.dry_run}, or use ratecli "
                    f"{command}."
                )
            yield flags
    except ModuleNotFoundError as error:
        raise RunError(NO_TORCH) if error.name == "torch" else error from None
