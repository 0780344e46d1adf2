"""Figures show the fitted numbers, in panels and with names that a paper can print."""

import pickle

import numpy as np
import pytest
import torch
from matplotlib.figure import Figure

import ratecli

SMALL = {"target": "sobolev", "samples": [16, 32], "repeats": 2, "no_check": True, "jobs": 1}
SMALL |= {"width": 2, "steps": 1, "lr": 0.01, "weight_decay": 1e-4, "engine": "torch"}
SIZES = np.array([32, 64, 128, 256])


def legend_of(owner):
    legend = owner.legends[0] if isinstance(owner, Figure) else owner.get_legend()
    return [text.get_text().replace("\n", " ") for text in legend.get_texts()]


def marked(axes):
    """The height of each lone marker, by its shape."""
    points = [line for line in axes.lines if len(line.get_ydata()) == 1]
    return [(line.get_marker(), line.get_ydata()[0]) for line in points]


@pytest.fixture(scope="module")
def study():
    vary = {"activation": ["tanh", "relu"], "depth": [2, 3], "smoothness": [1, 2]}
    return ratecli.measure(vary=vary, **SMALL)


@pytest.mark.slow
def test_a_further_setting_has_a_panel_for_each_value(study):
    figure = study.plot()
    assert [axes.get_title() for axes in figure.axes] == ["depth 2", "depth 3"]
    assert legend_of(figure)[:2] == ["tanh", "relu"]
    for axes, depth in zip(figure.axes, (2, 3), strict=True):
        fits = [fit for fit in study.fits if f"depth={depth}" in fit.label]
        assert marked(axes) == [("s" if "tanh" in fit.label else "o", fit.alpha) for fit in fits]


@pytest.mark.slow
def test_the_user_s_axes_get_the_panels_or_share_them(study):
    figure = Figure()
    first, second, alone = figure.subplots(1, 3)
    assert study.plot([first, second]) is study.plot(ax=alone) is figure
    assert (len(marked(first)), second.get_title(), len(marked(alone))) == (4, "depth 3", 8)
    assert len({marker for marker, _ in marked(alone)}) == 4
    assert "relu, depth 3" in legend_of(alone)


@pytest.mark.slow
def test_different_measurements_need_axes_of_their_own():
    report = ratecli.measure(vary={"metric": ["l2", "linf"]}, **SMALL)
    with pytest.raises(ratecli.InputError, match="list of 2 axes"):
        report.plot(Figure().subplots())
    with pytest.raises(ratecli.InputError, match="must be matplotlib axes"):
        report.plot("figure.png")


@pytest.mark.slow
def test_a_function_goes_by_its_plain_name():
    def net(z):
        return torch.sin(z)

    report = ratecli.measure(vary={"activation": ["tanh", torch.tanh, net]}, **SMALL)
    names = [text.partition(":")[0] for text in legend_of(report.plot().axes[0])]
    assert names == ["tanh", "own tanh", "net"]


def test_a_table_s_groups_have_a_panel_each():
    rows = [(task, model, n) for task in ("easy", "hard") for model in "ab" for n in SIZES]
    table = dict(zip(("task", "model", "n"), zip(*rows, strict=True), strict=True))
    table["error"] = [n ** (-1.0 if model == "a" else -0.5) for _, model, n in rows]
    figure = ratecli.load(table, by="task,model", within="task", compare=True).plot()
    assert [axes.get_title() for axes in figure.axes] == ["easy", "hard"]
    assert [text[:16] for text in legend_of(figure.axes[1])] == [
        "a: exponent 1.00",
        "b: exponent 0.50",
    ]


def test_a_rate_draws_its_errors_and_its_law_in_a_journal_s_column():
    rate = ratecli.fit(SIZES, np.outer([2, 8], SIZES**-1.5))
    figure = pickle.loads(pickle.dumps(rate)).plot()
    _, means, law = (axes := figure.axes[0]).lines
    np.testing.assert_allclose(means.get_ydata(), 4 * SIZES**-1.5)
    np.testing.assert_allclose(law.get_ydata(), 4 * law.get_xdata() ** -1.5)
    assert legend_of(axes)[0].startswith("exponent 1.50")
    figure.draw_without_rendering()
    sizes = {text.get_fontsize() for text in [*axes.get_xticklabels(), *axes.get_yticklabels()]}
    assert (figure.get_figwidth(), sizes) == (3.4, {8})
    assert rate.plot(own := Figure().subplots()) is own.figure
    assert len(own.lines) == 3


def test_rates_in_one_axes_keep_their_own_looks_and_names():
    axes = Figure().subplots()
    axes.plot(SIZES, 1 / SIZES, label="mine")
    for alpha in 1, 2:
        ratecli.fit(SIZES, np.outer([2, 8], SIZES ** -float(alpha)), label=f"a{alpha}").plot(axes)
    assert [text[:16] for text in legend_of(axes)] == [
        "mine",
        "a1: exponent 1.0",
        "a2: exponent 2.0",
    ]
    first, second = axes.get_legend().legend_handles[1:]
    assert first.get_marker() != second.get_marker()


@pytest.mark.slow
def test_a_setting_that_is_off_has_a_panel_but_a_model_without_it_has_none():
    vary = {"model": ["network", "spline"], "truncate": [None, 5]}
    figure = ratecli.measure(vary=vary, compare=True, **SMALL).plot()
    assert [axes.get_title() for axes in figure.axes] == ["truncate none", "truncate 5"]
    assert [len(legend_of(axes)) for axes in figure.axes] == [2, 1]
