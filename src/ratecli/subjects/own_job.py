"""Try a user's model out, and fit an estimator, with the same chance in every run."""

import copy
import json
import random
import re
import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from joblib import parallel_config
from threadpoolctl import ThreadpoolController

from ratecli.arrays import Array, stream
from ratecli.errors import InputError, flag
from ratecli.nets.setup import Setup
from ratecli.problems.base import Split
from ratecli.problems.row_sample import RowSample
from ratecli.subjects.learner import Fitted
from ratecli.subjects.maker import Form, Maker, own_task
from ratecli.subjects.module_job import Trainable
from ratecli.targets.differences import has_two_derivatives
from ratecli.usercode import hash_values, short_hash

_GENERATORS = threading.RLock()  # they are the whole process's, so its threads take turns
_POINTS, _TRIAL_ROWS = 16, 300
_OTHER_SIZES = "Mend it, or choose other sizes"


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, for a model that draws from them, and put them back after."""
    number = int(stream(seed, "model").integers(2**32))
    accelerator = torch.accelerator.current_accelerator(check_available=True)
    devices = range(torch.accelerator.device_count() if accelerator else 0)
    forked = torch.random.fork_rng(devices, device_type=accelerator.type if accelerator else "cuda")
    with _GENERATORS, forked:
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(number)
        np.random.seed(number)  # noqa: NPY002
        (torch if accelerator else torch.default_generator).manual_seed(number)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002


@contextmanager
def as_a_job(seed: int, is_alone: bool, configuration: str = "{}") -> Iterator[None]:
    """Give its libraries one thread beside other jobs, since more would only fight for cores.

    It starts no workers of joblib's, whose generators would not be seeded.
    """
    with seeded(seed), parallel_config("sequential"), ExitStack() as stack:
        if settings := json.loads(configuration):
            import sklearn

            stack.enter_context(sklearn.config_context(**settings))
        with _thread_pools(len(sys.modules)).limit(limits=None if is_alone else 1):
            yield


@lru_cache(1)
def _thread_pools(modules: int) -> ThreadpoolController:
    """Finding them is slow, so that is done again only after further imports."""
    return ThreadpoolController()


def declared_task(setup: Setup, maker: Maker) -> str | None:
    with seeded(0):
        return own_task(maker.make(setup))


def try_out(setup: Setup, maker: Maker) -> Form:
    with seeded(0):
        made = maker.make(replace(setup, seed=0))
        if isinstance(made, torch.nn.Module) and not hasattr(made, "fit"):
            rows = "given"
            if isinstance(points := setup.points, RowSample):
                rows = "array" if points.data.encoding.is_plain else "encoded"
                setup = replace(setup, points=replace(points, form=rows))
            count = Trainable(made, setup.changed(device="cpu"), maker).count
            return Form(type(made).__name__, True, maker.takes_width, count, rows)
    # Some, such as a stack of models, have `predict` only once they are fitted.
    if not (hasattr(made, "fit") and "predict" in dir(type(made)) + dir(made)):
        raise InputError(
            f"The model {maker.reference} returned {type(made).__name__}. It must return a torch "
            "module, or an object with fit and predict."
        )
    if own_task(made) == ("regress" if setup.points.classes else "classify"):
        has = "classes" if setup.points.classes else "numbers"
        raise InputError(
            f"The model {maker.reference} can only {own_task(made)}, and is to predict {has}. "
            f"Choose another, or another {flag.task} or {flag.metric}."
        )
    configuration = sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else {}
    rows = _rows_for(setup, maker)
    return Form(type(made).__name__, False, maker.takes_width, 0, rows, json.dumps(configuration))


def _rows_for(setup: Setup, maker: Maker) -> str:
    """Ask for encoded rows only if it fails on their text or gaps, but not on their encoding."""
    if not isinstance(points := setup.points, RowSample) or points.data.encoding.is_plain:
        return "given"
    gaps = points.data.table[: points.data.own_rows].isna().to_numpy().argmax(axis=0)
    rows = np.unique([*gaps, *points.places["sample"][:_TRIAL_ROWS]])
    for form in "given", "encoded":
        with seeded(0), suppress(InputError), warnings.catch_warnings(action="ignore"):
            x = replace(points, form=form, size=min(points.size, _TRIAL_ROWS)).inputs(rows)
            _fit(maker.make(setup), x, points.data.y[rows], points.labels, maker)
            return form
    return "given"


def is_smooth(setup: Setup, maker: Maker) -> bool:
    """Say whether it has two derivatives, after moving its weights, which might hide a kink."""
    setup = replace(setup, seed=0).changed(device="cpu", dtype="float64")
    with seeded(0):
        module = Trainable(maker.make(setup), setup, maker)
        module.theta += 0.1 * torch.randn_like(module.theta)
        module.module.train()
        x = torch.rand(_POINTS, setup.points.dim, dtype=torch.float64, device="cpu")
        if not torch.allclose(module.output(x)[:4], module.output(x[:4])):
            raise InputError(
                f"While {maker.reference} trains, its output at a point is random or depends on "
                "the other points, so it has no derivatives. Leave out dropout and batch norms."
            )
        return has_two_derivatives(module.predict, setup.points.dim)


def fingerprint(setup: Setup, maker: Maker) -> str:
    """Hash a model that has no file, by its description and by its fit to a small sample."""
    x = stream(0, "fingerprint").random((4 * _POINTS, setup.points.dim))
    with seeded(0), maker.blamed("on a small sample"):
        made = maker.make(replace(setup, seed=0))
        plain = {k: v for k, v in vars(made).items() if isinstance(v, int | float | str | tuple)}
        text = re.sub("0x[0-9a-f]+", "", f"{made!r} {plain}")
        if isinstance(setup.points, RowSample):  # invented rows might not suit it
            settings = made.get_params() if hasattr(made, "get_params") else ""
            return short_hash(re.sub("0x[0-9a-f]+", "", f"{text} {settings}").encode())
        if hasattr(made, "fit"):
            values = _fit(made, x, np.sin(5 * x.sum(axis=1)), (), maker).predict(x[:_POINTS] ** 2)
        else:
            values = Trainable(made, setup.changed(device="cpu"), maker).predict(x)
    return short_hash(f"{text} {hash_values(values.ravel().tolist())}".encode())


def fit_estimator(setup: Setup, maker: Maker, metric: str) -> Fitted:
    loss = setup.points.loss(plain=True)
    try:
        fitted = _fit(maker.make(setup), loss.x, loss.y, setup.points.labels, maker)
    except InputError as error:
        data = setup.points.data if isinstance(setup.points, RowSample) else None
        if data and (kept := [name for name in data.split_by if name in data.columns]):
            hint = f"It does not get {kept[0]}, which splits the rows; if need be, add a copy."
            raise InputError(f"{error} {hint}", "model") from error
        raise
    if metric == "log-loss" and not hasattr(fitted.model, "predict_proba"):
        raise InputError(
            f"{flag.metric} log-loss needs chances, and the model {maker.reference} has no "
            "predict_proba. Use error-rate."
        )
    return fitted


def _fit(estimator: Any, x: Any, y: Array, labels: tuple[Any, ...], maker: Maker) -> Fitted:
    """Fit it to copies of the points, which it may alter, and to the user's own labels."""
    remedy = _OTHER_SIZES
    if labels and not np.ptp(y):
        remedy = "They all have one class. Choose larger sizes, or a split that leaves it others"
    with maker.blamed(f"to fit {len(y):,} points", remedy):
        estimator.fit(copy.deepcopy(x), np.array(labels)[y.astype(int)] if labels else y.copy())
    places = {label: place for place, label in enumerate(labels)}
    predicting = f"to predict from {len(y):,} points", _OTHER_SIZES

    def predict(x: Any) -> Array:
        with maker.blamed(*predicting):
            values = np.asarray(estimator.predict(copy.deepcopy(x)), None if labels else np.float64)
        if values.shape not in ((count := _count(x),), (count, 1)):
            raise InputError(
                f"The model {maker.reference} predicted the shape {values.shape} for {count:,} "
                "points. It must give one value for each."
            )
        return values.reshape(count)

    def decide(x: Array) -> Array:
        with maker.blamed(*predicting):
            found, which = np.unique(predict(x), return_inverse=True)
        if strange := [label for label in found.tolist() if label not in places]:
            raise InputError(
                f"The model {maker.reference} predicted {strange[0]!r}, which is none of the "
                f"classes. Use a classifier, or if they are amounts, add {flag.task} regress."
            )
        return np.array([places[label] for label in found.tolist()], float)[which]

    def log_odds(x: Array) -> Array:
        """A class that the sample lacks has no chance."""
        chances = np.zeros((_count(x), len(labels)))
        if not hasattr(estimator, "predict_proba"):
            return chances * np.nan
        with maker.blamed(*predicting), np.errstate(divide="ignore"):
            seen = getattr(estimator, "classes_", np.unique(np.array(labels)[y.astype(int)]))
            chances[:, [places[k] for k in seen]] = estimator.predict_proba(copy.deepcopy(x))
            return np.log(chances)

    def margins(x: Any) -> Array:
        """Rank the rows for a score such as AUC, by numbers too small to saturate."""
        with maker.blamed(*predicting):
            found = np.ravel(estimator.decision_function(copy.deepcopy(x)))
        return np.column_stack([0 * found, found / (abs(found).max() or 1)])

    if not labels:
        return Fitted(estimator, predict)
    ranks = hasattr(estimator, "decision_function") and not hasattr(estimator, "predict_proba")
    rank = margins if ranks and len(labels) == 2 else None
    return Fitted(estimator, log_odds, decide=decide, rank=rank)


def _count(rows: Any) -> int:
    return int(rows.shape[0]) if hasattr(rows, "shape") else len(rows)


def fit_boosting(split: Split) -> Fitted:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

    kind = HistGradientBoostingClassifier if split.classes else HistGradientBoostingRegressor
    loss = split.loss(plain=True)
    leaf = max(2, min(20, len(loss.y) // 20))  # or a small sample would be one leaf
    return _fit(kind(min_samples_leaf=leaf), loss.x, loss.y, split.labels, Maker("boosting"))
