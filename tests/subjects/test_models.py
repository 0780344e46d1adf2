"""The baselines and a user's own models, alone and in any mixture of arms."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.interpolate import make_lsq_spline
from sklearn.ensemble import RandomForestRegressor
from sklearn.kernel_ridge import KernelRidge

import ratecli
from ratecli.subjects.base import Job
from ratecli.subjects.defaults import resolve

EXAMPLES = Path(__file__).parents[2] / "examples"
SMALL = "--samples 16..64 --repeats 2 --jobs 1"
BRIEF = f"{SMALL} --steps 10 --no-check"


@pytest.fixture
def models(cli):
    shutil.copy(EXAMPLES / "models.py", "m.py")


def fitted(size, **given):
    (subject,) = resolve([given])
    job = Job("", subject.prepared(), 3, size)
    with subject.fitting(job):
        return job.subject.fit(job, split := subject.split(job.seed, size)), split


def errors(result):
    return [row["error"] for row in result.json["measurements"]]


def test_the_spline_against_width_is_scipy_s_least_squares():
    spline, split = fitted(11, model="spline", against="width", smoothness=2)
    x, y, knots = (
        split.probe("fitting").x,
        split.loss().y,
        np.r_[[0] * 3, np.linspace(0, 1, 9), [1] * 3],
    )
    reference = make_lsq_spline(x[:, 0], y, knots, w=np.sqrt(split.loss().weights))
    points = split.probe("test").x
    assert len(reference.c) == spline.evidence["parameters"] == 11
    assert spline.predict(points) == pytest.approx(reference(points[:, 0]), abs=1e-12)
    assert spline.slopes(points) == pytest.approx(reference(points, nu=1), abs=1e-10)


@pytest.mark.slow
@pytest.mark.parametrize("s", [2, 6])
def test_the_spline_saturates_at_order_four(cli, s):
    flags = f"--smoothness {s} --repeats 3 --jobs 1 --json"
    fit = cli(f"fit --model spline --against width {flags}").fit
    assert fit["theory"]["alpha"] == min(s, 4)
    assert fit["alpha"] == pytest.approx(min(s, 4), abs=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("dim", [1, 6])
def test_the_kernel_is_scikit_learn_s_and_no_grid_tunes_it_much_better(dim):
    kernel, split = fitted(300, model="kernel", dim=dim)
    (x, y), probe = split.drawn, split.probe("validation")

    def reference(scale, penalty):
        ridge = KernelRidge(alpha=penalty, kernel="rbf", gamma=0.5 / scale**2)
        return ridge.fit(x, y - y.mean()).predict(probe.x) + y.mean()

    chosen = reference(kernel.evidence["scale"], kernel.evidence["penalty"])
    assert kernel.predict(probe.x) == pytest.approx(chosen, abs=1e-12 / kernel.evidence["penalty"])
    grid = [(s, p) for s in np.geomspace(0.1, 5, 7) for p in np.geomspace(1e-7, 1, 7)]
    best = min(probe.weights @ (reference(*point) - probe.values) ** 2 for point in grid)
    assert split.score(kernel) < 1.1 * best


def test_all_arms_get_the_same_points():
    arms = resolve([{"model": name, "noise": 0} for name in ("network", "spline", "kernel")])
    assert {(arm.problem.dim, arm.job_sizes) for arm in arms} == {(1, (32, 64, 128, 256, 512))}
    first, *others = (arm.split(5, 64) for arm in arms)
    for other in others:
        assert np.array_equal(first.drawn[1], other.drawn[1])
        assert np.array_equal(first.probe("validation").x, other.probe("validation").x)


@pytest.mark.slow
def test_a_module_is_trained_as_by_torch_s_own_adam(cli):
    Path("m.py").write_text(
        "import torch\nfrom torch import nn\ndef net(dim, seed):\n    torch.manual_seed(seed)\n"
        "    return nn.Sequential(nn.Linear(dim, 6, bias=False), nn.BatchNorm1d(6), nn.Tanh(),"
        " nn.Linear(6, 1))"
    )
    given = {"lr": 0.02, "weight_decay": 1e-3, "steps": 60, "dtype": "float64"}
    ours, split = fitted(50, model="m.py:net", **given)
    with torch.random.fork_rng():
        net = ratecli.usercode.load_function("m.py:net")(5, 3).double()
    adam = torch.optim.Adam(net.parameters(), 0.02, weight_decay=1e-3)
    cosine, (x, y) = torch.optim.lr_scheduler.CosineAnnealingLR(adam, 60), split.drawn
    for _ in range(60):
        adam.zero_grad()
        (net(torch.tensor(x))[:, 0] - torch.tensor(y)).square().mean().backward()
        adam.step()
        cosine.step()
    assert ours.predict(x) == pytest.approx(net.eval()(torch.tensor(x)).detach()[:, 0], abs=1e-8)


@pytest.mark.slow
def test_a_module_gets_the_checks_and_the_bound(cli, models):
    result = cli(f"fit --model m.py:Residual {SMALL} --steps 5 --norm l2 --bound 0.3 --json")
    assert all(row["norm_l2"] <= 0.3 + 1e-6 for row in result.json["measurements"])
    assert result.fit["optimizer_check"]["size"] == 64
    assert result.fit["settings"]["width"] == 32  # the function's own default
    assert "bound-active" in result.codes
    brief = cli(f"fit --model m.py:plain {SMALL} --steps 5 --json")
    assert "optimizer-limited" in brief.codes


@pytest.mark.slow
def test_train_saves_a_module_that_has_the_printed_error(cli, models):
    line = "train --model m.py:plain --target x1*x1 --width 4 --steps 50 --save n.pt --out r --json"
    result = cli(line)
    net = ratecli.usercode.load_function("m.py:plain")(1, 4)
    net.load_state_dict(torch.load("n.pt", weights_only=True))
    x = (torch.arange(4000.0)[:, None] + 0.5) / 4000
    error = (net(x) - x * x).square().mean().item()
    assert result.json["errors"]["mse"] == pytest.approx(error, rel=0.01)
    assert cli(line).json == result.json
    for model in "spline", "kernel", "m.py:Neighbours":
        assert "mse" in cli(f"train --model {model} --samples 64").prose
        assert "is none" in cli(f"train --model {model} --save n.pt").err


@pytest.mark.slow
def test_a_function_is_told_what_it_asks_for(cli):
    told = set()

    class Mean:
        def __init__(self, seed, width, dim, other=None):
            told.add((dim, width, seed, other))

        def fit(self, x, y):
            self.mean = y.mean()
            x[:], y[:] = 0, 0  # which must harm no other job

        def predict(self, x):
            return np.full((len(x), 1), self.mean)

    ratecli.measure(model=Mean, against="width", widths=[3, 5], dim=2, repeats=2, jobs=1)
    assert told == {(2, width, seed, None) for width in (3, 5) for seed in (0, 1)}


def test_a_model_that_draws_from_the_global_generators_repeats_its_numbers(cli):
    def measured(model, jobs, **more):
        report = ratecli.measure(model=model, samples=[16, 32], repeats=2, jobs=jobs, **more)
        return [row["error"] for row in report.measurements]

    state = torch.random.get_rng_state()
    assert measured(RandomForestRegressor(2), 1) == measured(RandomForestRegressor(2), 2)
    assert torch.random.get_rng_state().equal(state)
    net = torch.nn.Sequential(torch.nn.Dropout(), torch.nn.Linear(5, 1))
    before = net[1].weight.clone()
    assert measured(net, 1, steps=5, check=False) == measured(net, 2, steps=5, check=False)
    assert net[1].weight.equal(before)
    measured(RandomForestRegressor(2), 1, out="run")
    measured(RandomForestRegressor(2), 1, out="run")
    with pytest.raises(ratecli.InputError, match="another experiment"):
        measured(RandomForestRegressor(2, max_depth=30), 1, out="run")


def test_a_k_d_tree_can_take_repeated_values(cli, models):
    result = cli(
        f"fit --model m.py:Neighbours --data {EXAMPLES}/pendulum.csv --response period --json"
    )
    assert result.fit["alpha"] > 0.4


def test_predictions_that_are_not_finite_pass_no_gate(cli):
    Path("m.py").write_text(
        "class M:\n  def fit(self, x, y): self.n = len(y)\n"
        "  def predict(self, x): return x[:, 0] * (float('nan') if self.n == 16 else 1)"
    )
    result = cli(f"fit --model m.py:M {SMALL} --min -9 --json")
    assert (result.status, "failed" in result.codes, "diverged" in result.codes) == (3, True, False)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit --model splin", "Did you mean spline?"),
        ("fit --model spline --dim 2", "takes one input"),
        ("approx --model kernel", "has no width"),
        ("fit --model kernel --norm l2", "--norm does not apply to --model kernel"),
        ("fit --model spline --width 8", "--width does not apply"),
        ("fit --model m.py:plain --depth 3", "--depth does not apply to --model m.py:plain"),
        ("fit --model m.py:Neighbours --bound 3", "which fits itself"),
        ("approx --model m.py:Neighbours", "takes no width"),
        ("fit --model b.py:number", "returned int"),
        ("fit --model b.py:needy", "It may ask for dim, width, seed, classes, activation"),
        ("fit --model b.py:wide", "the shape (3, 2)"),
        ("fit --model b.py:narrow", "shape (n, 5)"),
        ("fit --model b.py:Leaver", "SystemExit"),
        ("compare tanh network", "Drop the arm network"),
        ("compare kernel kernel", "Name each once"),
        ("compare relu relu kernel", "Name each once"),
        ("compare relu tanh --model kernel", "name the model as an arm"),
    ],
)
def test_faults_are_named(cli, models, line, words):
    Path("b.py").write_text(
        "from torch import nn\nimport sys\ndef number(): return 3\ndef needy(d): pass\n"
        "def wide(dim): return nn.Linear(dim, 2)\ndef narrow(): return nn.Linear(2, 1)\n"
        "class Leaver:\n  def fit(self, x, y): sys.exit(0)\n  def predict(self, x): pass"
    )
    result = cli(f"{line} --jobs 1")
    assert (result.status, words in result.err) == (2, True), result.err


@pytest.mark.slow
def test_models_and_activations_are_paired_in_the_order_typed(cli, models):
    Path("a.py").write_text("def wave(x): return x.sin()")
    arms = ["kernel", "tanh", "m.py:plain", "a.py:wave", "spline"]
    result = cli(f"compare {' '.join(arms)} {BRIEF} --out run --json")
    assert [fit["label"] for fit in result.json["fits"]] == arms
    assert all(pair["paired"] for pair in result.json["comparisons"])
    assert errors(cli(f"fit --model kernel --dim 1 {SMALL} --json")) == errors(result)[:6]
    Path("m.py").unlink()
    assert cli("compare run --json").json["comparisons"] == result.json["comparisons"]
    assert "m.py:plain" in cli("fit run").prose
    assert cli("report run").status == 0


@pytest.mark.slow
def test_tables_and_runs_stand_beside_measured_arms(cli):
    Path("krr.csv").write_text(cli(f"generalize --model kernel {SMALL} --format csv").out)
    cli(f"compare relu tanh {BRIEF} --out run")
    result = cli(f"compare krr.csv tanh run {BRIEF} --plot p.png --json")
    labels = [fit["label"] for fit in result.json["fits"]]
    assert labels == ["kernel", "tanh", "relu", "run: tanh"]
    direct = cli(f"compare kernel tanh {BRIEF} --json").json["comparisons"][0]
    assert result.json["comparisons"][0]["ci"] == pytest.approx(direct["ci"])
    assert len(cli("compare run krr.csv --json").json["comparisons"]) == 3
    assert "--versus" in cli(f"compare tanh run {BRIEF} --min 0").err
    Path("w.csv").write_text("width,error\n1,1\n2,.5\n4,.2")
    refused = cli("compare tanh w.csv --out new")
    assert (refused.status, "different things" in refused.err) == (2, True)
    assert not Path("new").exists()
