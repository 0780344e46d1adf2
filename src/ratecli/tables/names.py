"""What a column's name says about its contents."""

import re
from collections.abc import Callable
from typing import Literal

# A count is a size if nothing else is.
Role = Literal["size", "step", "count", "error", "seed", "label"]
RoleOf = Callable[[str], Role | None]
SIZE_ROLES = {"size", "step", "count"}

# Each name of a size, with the quantity that it is known to be.
_SIZES: dict[str, str | None] = {
    **dict.fromkeys(["n", "size"]),
    **dict.fromkeys(["samples", "samplesize", "trainsize", "ntrain", "examples"], "samples"),
    **dict.fromkeys(["width", "neurons"], "width"),
    **dict.fromkeys(["dof", "dofs", "parameters", "params"], "parameters"),
}
_STEPS = {"h", "dt", "dx", "hmax", "meshsize"}
# Words for a size, by what grows with it. Different kinds have separate effects on the error.
_KINDS = {
    "data": {"samples", "examples", "tokens", "d", "data", "dataset", "train", "training"},
    "model": {"params", "parameters", "width", "neurons", "model", "depth", "layers"},
    "mesh": {"dof", "dofs", "ndof", "ndofs", "unknowns", "cells", "elements", "h", "dx", "mesh"},
    "time": {"dt"},
    "progress": {"step", "steps", "iter", "iteration", "iterations", "epoch", "epochs"},
    "compute": {"flop", "flops", "compute"},
}
_MEASURES = {"size", "n", "num", "count"}
_NEED_A_MEASURE = {"data", "dataset", "train", "training", "model", "mesh"}  # as in model size
_SCORES = {"accuracy", "acc", "auc", "auroc", "f1", "r2", "precision", "recall", "score", "bleu"}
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
_QUALIFIER = "max|abs|rel|rms|l1|l2|h1|l?inf|val|test|train"
_GLUED = re.compile(rf"({_QUALIFIER})+(err|error|loss)|(err|error|loss)({_QUALIFIER})+")  # maxerr
_HELD_OUT = {"val", "valid", "validation", "eval", "dev", "test"}
_STATUS = re.compile(r"\w*status|(run|job|trial)?state|(ret|return|exit)code|converged|success")
_ORIGINS = {"host", "hostname", "node", "worker", "job", "user", "date", "day", "timestamp"}
_MEANS = {"mean", "avg", "average", "median"}
_SUMMARIES = {*_MEANS, "min", "max", "sum", "total", "std", "stdev", "sd"}


def folded(name: str) -> str:
    """Return a key that is the same for names that differ only in case, spaces and punctuation."""
    return "".join(words_of(name)) or name


def role(name: str) -> Role | None:
    bare = _bare(name)
    if bare in _SIZES:
        return "size"
    if bare in _STEPS:
        return "step"
    if bare in _SEEDS:
        return "seed"
    words = {"error" if word == "errors" else word for word in words_of(re.split("±", name)[0])}
    derived = words & _DERIVED - ({"norm", "rate"} if words & {"error", "err"} else set())
    if words & _ERRORS:
        return None if derived else "error"
    if is_glued(name):
        return "error"
    return "count" if _kind(name) and bare not in ("d", "depth", "layers") else None


def is_glued(name: str) -> bool:
    return len(words := words_of(name)) == 1 and bool(_GLUED.fullmatch(words[0]))


def is_held_out(name: str) -> bool:
    return role(name) == "error" and bool(_HELD_OUT & set(words_of(name)))


def is_status(name: str) -> bool:
    return bool(_STATUS.fullmatch(folded(name)))


def is_origin(name: str) -> bool:
    """Say whether a column tells only where or when a run was made."""
    return bool(_ORIGINS & set(words_of(name)))


def counts_training(name: str) -> bool:
    return _kind(name) == "progress"


def is_second_size(name: str, beside: str) -> bool:
    """Say whether a column is a size with an effect of its own, where `beside` is the main size."""
    kind, other = _kind(name), _kind(beside)
    if kind == "mesh":  # which n may count too
        return other == "time"
    same = {"progress": "data", "mesh": "model"}.get(other or "", other)
    return kind in ("data", "model", "time") and same not in (kind, "compute")


def counts_unknowns(name: str) -> bool:
    return _kind(name) == "mesh" and role(name) != "step"


def is_score(name: str) -> bool:
    words = set(words_of(name))
    return bool(words & _SCORES) and not words & (_ERRORS | _DERIVED)


def may_be_bar_of(name: str, other: str) -> bool:
    """Say whether an error may be another column's error bar, as accuracy_err or beside a mean."""
    words, others = (words_of(_without_unit(text)) for text in (name, other))
    rest = [word for word in words if word not in ("err", "error", "errors")]
    if rest:
        return rest != words and rest in (others, [word for word in others if word not in _MEANS])
    return bool(others) and (set(others) <= _MEANS or is_score(other))


def is_statistic(name: str) -> bool:
    """Say whether a name ends or begins with a statistic, like loss__MAX or std_loss."""
    words = words_of(name)
    return bool({*words[:1], *words[-1:]} & _SUMMARIES)


def is_outcome(name: str) -> bool:
    words = set(words_of(name))
    return bool(words & (_ERRORS | _SCORES)) or is_glued(name) or name.lower() in _DERIVED


def is_rate(name: str) -> bool:
    return bool({"rate", "order", "eoc", "ratio"} & set(words_of(name)))


def is_summary(name: str) -> bool:
    """Say whether a name is a statistic of runs, as in a spreadsheet's extra row or column."""
    return name.casefold().rstrip(".:") in _SUMMARIES


def known_axis(name: str) -> str | None:
    return _SIZES.get(_bare(name))


def known_metric(name: str) -> str | None:
    if name in ("h2", "residual"):  # as other words, these often mean something else
        return name
    words = set(words_of(name))
    if words & {"squared", "square", "sq"}:
        return "l2" if "root" in words else "mse"
    metrics = {_METRICS[word] for word in words & _METRICS.keys()}
    return metrics.pop() if len(metrics) == 1 else None


def _bare(name: str) -> str:
    """Fold a name, without its unit in brackets or a prefix that means 'the number of'."""
    whole = folded(_without_unit(name))
    return next((rest for p in ("num", "n") if (rest := whole.removeprefix(p)) in _SIZES), whole)


def _without_unit(name: str) -> str:
    return re.sub(r"\([^(]*\)|\[[^\[]*\]", "", name)


def _kind(name: str) -> str | None:
    """Return the kind of size that a name means, if any. A rate like tokens per second is none."""
    words = set(words_of(_without_unit(name)))
    if (
        words & {"per", "sec", "s", "time", "batch", "test", "val", "avg", *_ERRORS}
        or len(words) > 3
    ):
        return None
    words -= set() if words & _MEASURES else _NEED_A_MEASURE
    words -= {"d", "h"} if len(words) > 1 else set()
    return next((kind for kind, known in _KINDS.items() if words & known), None)


def words_of(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z\d])(?=[A-Z][a-z])", " ", name).casefold())
