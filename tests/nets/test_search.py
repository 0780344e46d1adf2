"""The trainers, called as a library, with no problem, subject or study behind them."""

import numpy as np
import pytest

from ratecli.nets.losses import Loss
from ratecli.nets.search import train
from ratecli.nets.setup import Points, Setup
from ratecli.settings.curve import Model, Training

X = np.linspace(0, 1, 200)[:, None]


class Parabola(Points):
    dim, rows, is_exact = 1, len(X), True

    def loss(self, plain=False):
        return Loss(X, X[:, 0] ** 2, np.full(len(X), 1 / len(X)))

    def score(self, model):
        return float(np.sqrt(np.mean((model.predict(X) - X[:, 0] ** 2) ** 2)))


@pytest.mark.parametrize(("solver", "steps"), [("lm", 10), ("adam", 1000)])
def test_relu_nears_the_best_line_on_each_of_its_pieces(solver, steps):
    training = Training(
        solver, steps=steps, weight_decay=(0,), device="cpu", dtype="float64", engine="fused"
    )
    trained = train(Setup(Parabola(), Model(activation="relu", width=6), training))
    least = (1 / 7) ** 2 / np.sqrt(180)  # with seven even pieces
    assert 0.95 * least < Parabola().score(trained.network) < 3 * least
