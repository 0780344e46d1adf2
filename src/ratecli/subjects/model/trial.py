"""Try a user's model out before any work, and give it the same chance in every run."""

import random
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from ratecli.arrays import stream
from ratecli.errors import InputError
from ratecli.subjects.model.maker import Form, Maker
from ratecli.subjects.model.module import Trainable
from ratecli.subjects.network.tuned import Tuned
from ratecli.usercode import hash_values, short_hash

_GENERATORS = threading.RLock()  # they are the whole process's, so its threads take turns
_POINTS = 16


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seed the global generators, for a model that draws from them, and put them back after."""
    number = int(stream(seed, "model").integers(2**32))
    with _GENERATORS, torch.random.fork_rng(devices=[]):
        python, numpy = random.getstate(), np.random.get_state()  # noqa: NPY002
        random.seed(number)
        np.random.seed(number)  # noqa: NPY002
        torch.manual_seed(number)
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)  # noqa: NPY002


def try_out(settings: Tuned, maker: Maker) -> Form:
    with seeded(0):
        made = _largest(settings, maker)
        if isinstance(made, torch.nn.Module) and not hasattr(made, "fit"):
            count = _on_cpu(settings, maker, made).count
            return Form(type(made).__name__, True, maker.takes_width, count)
    if not (hasattr(made, "fit") and hasattr(made, "predict")):
        raise InputError(
            f"The model {maker.reference} returned {type(made).__name__}. It must return a torch "
            "module, or an object with fit and predict."
        )
    return Form(type(made).__name__, False, maker.takes_width)


def fingerprint(settings: Tuned, maker: Maker) -> str:
    """Of a model that has no file: how it describes itself, and what it makes of a small sample."""
    x = stream(0, "fingerprint").random((4 * _POINTS, settings.dimension))
    with seeded(0), maker.blamed("on a small sample"):
        made = maker.make(settings.dimension, settings.width, 0)
        plain = {k: v for k, v in vars(made).items() if isinstance(v, int | float | str | tuple)}
        text = re.sub("0x[0-9a-f]+", "", f"{made!r} {plain}")
        if hasattr(made, "fit"):
            made.fit(x, np.sin(5 * x.sum(axis=1)))
            values = np.ravel(made.predict(x[:_POINTS] ** 2))
        else:
            values = _on_cpu(settings, maker, made).predict(x)
    return short_hash(f"{text} {hash_values(values.tolist())}".encode())


def _largest(settings: Tuned, maker: Maker) -> Any:
    return maker.make(settings.dimension, settings.width_at(settings.job_sizes[-1]), 0)


def _on_cpu(settings: Tuned, maker: Maker, made: torch.nn.Module) -> Trainable:
    return Trainable(made, settings.model_copy(update={"device": "cpu"}), maker)
