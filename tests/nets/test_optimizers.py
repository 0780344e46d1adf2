"""torch's optimizers as solvers, for our networks and users' modules, and curves against steps."""

from pathlib import Path

import pytest
import torch

import ratecli
from ratecli.nets.adam import Candidate
from ratecli.nets.optimizers import descend

EXAMPLES = Path(__file__).parents[2] / "examples"
OWN = f"{EXAMPLES}/custom.py:rmsprop"
SOLVERS = ["adamw", "sgd", "lbfgs", "muon", OWN]
SMALL = "--target sin(5*x1) --activation tanh --width 8 --jobs 1 --json"


@pytest.mark.parametrize(
    ("solver", "plain"),
    [
        ("adamw", lambda p: torch.optim.AdamW(p, 0.05, weight_decay=0.1)),
        ("sgd", lambda p: torch.optim.SGD(p, 0.05, momentum=0.9, weight_decay=0.1)),
        ("muon", lambda p: torch.optim.Muon(p, 0.05, 0.1, adjust_lr_fn="match_rms_adamw")),
        (OWN, lambda p: torch.optim.RMSprop(p, 0.05, weight_decay=0.1)),
    ],
)
def test_the_loop_is_a_plain_one_under_a_cosine(solver, plain):
    goal = torch.arange(6.0, dtype=torch.float64).sin()
    theta, matrix = goal.cos(), goal.cos().view(2, 3).requires_grad_()

    def objective(_):
        return (theta - goal).pow(4).sum(), 4 * (theta - goal) ** 3

    descend(solver, theta, [(2, 3)], objective, lambda t: t.clamp(-0.9), Candidate(0.05, 0.1), 20)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer := plain([matrix]), 20)
    for _ in range(20):
        optimizer.zero_grad()
        (matrix.flatten() - goal).pow(4).sum().backward()
        optimizer.step()
        schedule.step()
        matrix.data.clamp_(-0.9)
    torch.testing.assert_close(theta, matrix.detach().flatten())


def test_lbfgs_does_not_stall_on_a_small_loss():
    scales = torch.logspace(0, 3, 8, dtype=torch.float64) * 1e-9
    theta = torch.ones_like(scales)

    def objective(_):
        return scales @ theta**2, 2 * scales * theta

    descend("lbfgs", theta, [], objective, lambda t: t, Candidate(1, 0), 60)
    assert theta.abs().max() < 1e-4


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("model", ["network", f"{EXAMPLES}/models.py:Residual"])
def test_each_solver_learns_within_the_bound(cli, solver, model):
    flags = "--samples 64 --noise 0 --steps 80 --weight-decay 0 --norm l2 --bound 6 --no-check"
    found = cli(f"train {SMALL} --solver {solver} --model {model} {flags}").json
    assert found["errors"]["mse"] < 0.2  # a constant has 0.5
    assert found["norms"]["l2"] <= 6 * (1 + 1e-6)


@pytest.mark.parametrize("model", ["network", f"{EXAMPLES}/models.py:Residual"])
def test_sgd_that_stops_after_20_steps_passes_no_gate(cli, model):
    flags = f"--model {model} --solver sgd --steps 20 --samples 64..512 --repeats 2 --min -1"
    result = cli(f"fit {SMALL} {flags}")
    assert (result.status, "optimizer-limited" in result.codes) == (3, True)


def test_a_rate_is_sought_below_those_that_diverge():
    def eager(parameters, lr):
        return torch.optim.SGD(parameters, 1e4 * lr)

    settings = {"target": "x1^2", "width": 4, "samples": 32, "steps": 40, "norm": "none"}
    trained = ratecli.train(solver=eager, weight_decay=0, check=False, **settings)
    assert trained.to_dict()["lr"] < 1e-3


def test_an_optimizer_may_rebind_its_parameters():
    class Rebinding(torch.optim.SGD):
        def step(self, closure=None):
            for parameter in self.param_groups[0]["params"]:
                parameter.data = parameter.data - self.param_groups[0]["lr"] * parameter.grad

    settings = {"target": "x1^2", "width": 4, "samples": 32, "steps": 30, "check": False}
    own, plain = (ratecli.train(solver=kind, **settings) for kind in (Rebinding, torch.optim.SGD))
    assert own.errors == pytest.approx(plain.errors, rel=1e-3)


def test_a_run_is_refused_once_its_solver_is_edited(cli):
    text = "import torch\ndef mine(lr, parameters): return torch.optim.SGD(parameters, {})"
    line = f"fit {SMALL} --solver s.py:mine --samples 16,32 --repeats 1 --steps 5 --out run"
    Path("s.py").write_text(text.format("lr"))
    assert cli(line).status == 0
    Path("s.py").write_text(text.format("lr / 2"))
    assert "has been edited" in cli(line).err


@pytest.mark.parametrize(
    "flags", ["", "--solver lm", f"--model {EXAMPLES}/models.py:Residual --solver sgd"]
)
def test_each_budget_of_steps_is_a_training_of_its_own(cli, flags):
    flags = f"{SMALL} {flags} --samples 64 --noise 0 --weight-decay 0 --seed 3"
    curve = cli(f"fit {flags} --against steps --steps 2..8 --repeats 1 --predict 64 --out run")
    assert (curve.fit["against"], curve.fit["sizes"]) == ("steps", [2, 4, 8])
    alone = cli(f"train {flags} --steps 4 --no-check").json["errors"]["mse"]
    assert curve.fit["errors"][1] == pytest.approx(alone, rel=1e-4)
    assert cli("fit run --json").fit["errors"] == curve.fit["errors"]
    assert not any(code.startswith("optimizer") for code in curve.codes)


def test_solvers_named_as_arms_get_the_flag_that_compares_them(cli):
    assert "--vary solver=" in cli("compare adam sgd").err


def test_steps_on_other_samples_are_another_experiment(cli):
    line = f"fit {SMALL} --against steps --steps 2..8 --repeats 1 --out run --samples"
    assert (cli(f"{line} 16").status, cli(f"{line} 32").status) == (0, 2)


def test_optimizers_are_compared_against_steps_on_a_data_set(cli):
    data = f"--data {EXAMPLES}/pendulum.csv --response period --width 8 --repeats 3 --jobs 1"
    result = cli(f"compare --vary solver=adam,sgd --against steps --steps 4..32 {data} --json")
    assert len(result.json["comparisons"]) == 1
    assert "rows" not in (result.json["fits"][0].get("answer") or "")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--solver adan", "Did you mean adam"),
        ("--solver s.py:number", "returned int"),
        ("--solver s.py:fussy", "is given parameters and lr"),
        ("--steps 8..64", "--against steps"),
        ("--against steps --samples 32,64", "one size in --samples"),
        ("--against steps --model kernel", "takes no steps"),
        (f"--solver lm --model {EXAMPLES}/models.py:Residual", "takes adam, adamw"),
    ],
)
def test_faults_are_named(cli, flags, cause):
    Path("s.py").write_text("def number(parameters, lr): return 1\ndef fussy(): pass")
    result = cli(f"fit {flags} --jobs 1")
    assert (result.status, cause in result.err) == (2, True), result.err
