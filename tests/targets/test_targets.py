import contextlib
import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ratecli.errors import InputError
from ratecli.targets import saved
from ratecli.targets.base import Recipe
from ratecli.targets.catalog import make_target
from ratecli.targets.expression import Expression

FIXTURES = Path(__file__).parents[1] / "fixtures"
KINDS = [
    ("fourier", None),
    ("sobolev", 3.5),
    ("lacunary", 3.0),
    ("cusp", 1.5),
    ("cusp", 2.0),
    ("quadratic", None),
    ("sin(2*pi*x1) / sqrt(1 + x1^2) + max(x1, 0.5)**x1 - log(tan(x1) + 1)", None),
]


def make(text, dim=1, smoothness=None, seed=0):
    return make_target(text, Recipe(dim, smoothness), np.random.default_rng(seed))


def points(dim, n=50):
    return np.random.default_rng(7).uniform(0.01, 0.99, (n, dim))


@pytest.mark.parametrize("dim", [1, 3, 40])
@pytest.mark.parametrize(("text", "smoothness"), KINDS)
def test_gradients_match_differences(text, smoothness, dim):
    target, x = make(text, dim, smoothness), points(dim, 10)
    truth = np.stack([target(x + 1e-6 * e) - target(x - 1e-6 * e) for e in np.eye(dim)], 1) / 2e-6
    np.testing.assert_allclose(target.gradient(x), truth, atol=1e-6)


@pytest.mark.parametrize(("text", "smoothness"), KINDS)
def test_a_saved_target_reloads_to_the_same_values(tmp_path, text, smoothness):
    target = make(text, 2, smoothness)
    (path := tmp_path / "target").write_bytes(saved.serialise(target))
    reloaded = make(str(path), None, seed=99)
    assert (reloaded.dim, reloaded.smoothness) == (2, target.smoothness)
    np.testing.assert_array_equal(reloaded(points(2)), target(points(2)))


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("series", lambda x, y: 0.5 * np.cos(3 * x - y + 1) - 2 * np.cos(0.25 * y)),
        ("cusp", lambda x, y: np.hypot(x - 0.25, y - 0.5) ** 1.5),
        ("quadratic", lambda x, y: x**2 + y**2),
        ("expression", lambda x, y: np.abs(x - 0.5) * y),
    ],
)
def test_targets_saved_in_format_1_still_open(name, function):
    x = points(2)
    np.testing.assert_allclose(saved.load(FIXTURES / f"{name}-1.json")(x), function(*x.T))


@pytest.mark.slow
@given(st.data())
def test_a_damaged_saved_target_is_refused_or_works(tmp_path_factory, data):
    record = json.loads(data.draw(st.sampled_from(sorted(FIXTURES.glob("*.json")))).read_text())
    atoms = st.none() | st.booleans() | st.integers(-2, 3) | st.floats() | st.text(max_size=4)
    record[data.draw(st.sampled_from(sorted(record)))] = data.draw(st.recursive(atoms, st.lists))
    (path := tmp_path_factory.getbasetemp() / "damaged.json").write_text(json.dumps(record))
    with contextlib.suppress(InputError):
        target = saved.load(path)
        assert np.isfinite(target(points(target.dim))).all()


@pytest.mark.slow
@pytest.mark.parametrize("dim", [1, 2, 5])
@pytest.mark.parametrize("s", [0.5, 1.5, 2.25])
@pytest.mark.parametrize("family", ["sobolev", "lacunary"])
def test_a_series_has_its_stated_smoothness(family, s, dim):
    """Differences of order 4 over a step h have a mean square like h^(2s)."""
    x, steps = points(dim, 200), (2.0**-6, 2.0**-8) if dim == 1 else (2.0**-2, 2.0**-3)
    squares = np.zeros(2)
    for seed in range(6 if family == "sobolev" and dim > 1 else 40 if dim > 1 else 2):
        target = make(family, dim, s, seed)
        for index, h in enumerate(steps):
            values = [target(x + k * h * np.eye(dim)[0]) for k in range(5)]
            squares[index] += np.mean(np.diff(values, 4, axis=0) ** 2)
    order = np.log(squares[0] / squares[1]) / np.log(steps[0] / steps[1]) / 2
    assert order == pytest.approx(s, abs=0.1 if dim == 1 else 0.3)


def test_the_omitted_tail_of_a_series_is_the_sum_that_it_stands_for():
    k = np.arange(2048, 10**6)
    assert make("sobolev", 1, 2.0).omitted(0) == pytest.approx(np.sqrt(np.sum(k**-5.0) / 2), 0.01)
    assert make("sobolev", 1, 1.0).omitted(1) == math.inf


def test_fourier_targets_have_the_gaussian_kernel_as_covariance():
    x = np.array([[0.0, 0.0], [0.6, 0.8]])
    values = np.array([make("fourier", 2, seed=seed)(x) for seed in range(4000)])
    kernel = [[1, math.exp(-0.5)], [math.exp(-0.5), 1]]
    np.testing.assert_allclose(values.T @ values / len(values), kernel, atol=0.08)


@pytest.mark.parametrize(
    ("text", "value", "smoothness"),
    [
        ("sin(2*pi*x1)*x2", math.sin(0.6 * math.pi) * 0.5, math.inf),
        (" 2*x1^2 + 1", 1.18, math.inf),  # ^ binds as a power does
        ("-x1**2/4", -0.0225, math.inf),
        ("3", 3, math.inf),
        ("abs(x1 - 0.5)", 0.2, None),
        ("x1**0.5", 0.3**0.5, None),
        ("1/(1 + x2)", 2 / 3, None),
    ],
)
def test_expressions(text, value, smoothness):
    target = Expression(text, dim=2)
    assert target(np.array([[0.3, 0.5]])) == pytest.approx([value])
    assert target.smoothness == smoothness


@pytest.mark.parametrize(
    "text",
    [
        *("__import__('os')", "x1.real", "x1[0]", "(lambda: 1)()", "[x1]", "'a'", "True", "1j"),
        *("x1 if x1 else 0", "x1 < 1", "sin(x=x1)", "sin(*x1)", "sin", "x0", "x1 # x2", "x1; x2"),
        *("(" * 500 + "x1" + ")" * 500, "-" * 1500 + "x1", "x1+" * 5000 + "1", "9" * 400, "\0", ""),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_whatever_is_not_a_formula_is_refused(text):
    with pytest.raises(InputError):
        Expression(text)


TOKENS = "x1 x2 pi 0 2 9e99 .5 + - * / ** ^ ( ) , sin( max( log( sqrt( abs( % = : [ ' \\".split()  # noqa: SIM905


@given(st.lists(st.sampled_from(TOKENS), max_size=9).map("".join) | st.text(max_size=9))
def test_any_text_is_refused_or_gives_finite_values(text):
    with contextlib.suppress(InputError):
        target = Expression(text)
        assert np.isfinite(target(points(target.dim))).all()
        assert target.gradient(points(target.dim)).shape == (50, target.dim)


@pytest.mark.parametrize("body", ["np.sin(x).sum(axis=1)", "torch.sin(x).sum(dim=1, keepdim=True)"])
def test_a_users_function_may_be_written_for_numpy_or_torch(tmp_path, body):
    source = f"import numpy as np, torch\ndef f(x):\n    assert x.max() <= 1\n    return {body}\n"
    (tmp_path / "mine.py").write_text(source)
    target, x = make(f"{tmp_path}/mine.py:f", 2), np.vstack([points(2), [0, 1]])
    np.testing.assert_allclose(target(x), np.sin(x).sum(1))
    np.testing.assert_allclose(target.gradient(x), np.cos(x), atol=1e-8)
