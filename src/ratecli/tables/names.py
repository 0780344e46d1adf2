"""What a column's name says about its contents."""

import re
from typing import Literal

Role = Literal["size", "step", "error", "seed"]

# Each name of a size, with the quantity that it is known to be.
_SIZES: dict[str, str | None] = {
    **dict.fromkeys(["n", "size"]),
    **dict.fromkeys(["samples", "samplesize", "trainsize", "ntrain", "examples"], "samples"),
    **dict.fromkeys(["width", "neurons"], "width"),
    **dict.fromkeys(["dof", "dofs", "parameters", "params"], "parameters"),
}
_STEPS = {"h", "dt", "dx", "hmax", "meshsize"}
_SEEDS = {"seed", "run", "repeat", "rep", "replicate", "repetition", "trial", "runid", "randomseed"}
# Each word for an error, with the metric that it is known to be.
_METRICS = {"mse": "mse", "rmse": "l2", "l2": "l2", "mae": "l1", "l1": "l1", "h1": "h1"}
_METRICS |= {"linf": "linf", "linfty": "linf"}
_ERRORS = {"error", "err", "loss", "logloss", "nll", "risk", *_METRICS}
# A column that has one of these words is about the error, and is not the error.
_DERIVED = {
    *("std", "stdev", "sd", "se", "sem", "standard", "var", "variance", "ci", "bar", "bars"),
    *("low", "high", "lower", "upper", "log", "log2", "log10", "ln", "rate", "order", "eoc"),
    *("ratio", "slope", "time", "count", "code", "message", "norm", "penalty", "reg"),
}
_SUMMARIES = {"mean", "avg", "average", "median", "min", "max", "sum", "total"}
_SUMMARIES |= {"std", "stdev", "sd"}


def folded(name: str) -> str:
    """The same for names that differ only in case, spaces and punctuation."""
    return "".join(_words(name)) or name


def role(name: str) -> Role | None:
    bare = _bare(name)
    if bare in _SIZES:
        return "size"
    if bare in _STEPS:
        return "step"
    if bare in _SEEDS:
        return "seed"
    words = {word.removesuffix("s") if word == "errors" else word for word in _words(name)}
    derived = words & _DERIVED - ({"norm", "rate"} if words & {"error", "err"} else set())
    return "error" if words & _ERRORS and not derived else None


def is_rate(name: str) -> bool:
    return bool({"rate", "order", "eoc", "ratio"} & set(_words(name)))


def is_summary(name: str) -> bool:
    """Whether it names a statistic of runs, as a spreadsheet's extra row or column does."""
    return name.casefold().rstrip(".:") in _SUMMARIES


def known_axis(name: str) -> str | None:
    return _SIZES.get(_bare(name))


def known_metric(name: str) -> str | None:
    words = set(_words(name))
    if words & {"squared", "square", "sq"}:
        return "l2" if "root" in words else "mse"
    metrics = {_METRICS[word] for word in words & _METRICS.keys()}
    return metrics.pop() if len(metrics) == 1 else None


def _bare(name: str) -> str:
    """Without its unit in brackets, or a prefix that means 'the number of'."""
    whole = folded(re.sub(r"\([^(]*\)|\[[^\[]*\]", "", name))
    return next((rest for p in ("num", "n") if (rest := whole.removeprefix(p)) in _SIZES), whole)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z][a-z])", " ", name).casefold())
