"""What a user's model is told."""

import json
from pathlib import Path

import pytest

import ratecli

MODELS = """
import json, numpy as np
class Fixed:
    def fit(self, x, y): self.mean = y.mean()
    def predict(self, x): return np.full(len(x), self.mean)
def note(**told):
    with open("told.txt", "a") as file:
        print(json.dumps(told, default=lambda f: f.__name__), file=file)
    return Fixed()
def needy(activation, depth): return note(activation=activation, depth=depth)
def rich(activation="own", depth=7, heads=1, skip=False, kind_of="3", lr=0.5):
    return note(activation=activation, depth=depth, heads=heads, skip=skip, kind_of=kind_of, lr=lr)
def bend(z): return z.tanh()
"""
SMALL = "--samples 16,32 --repeats 1 --jobs 1 --json"


@pytest.fixture(autouse=True)
def _models(cli):
    Path("m.py").write_text(MODELS)


def told(*names):
    calls = map(json.loads, Path("told.txt").read_text().splitlines())
    return {tuple(call[name] for name in names) for call in calls}


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("needy", ("gelu", 2)),
        ("rich", ("own", 7)),
        ("rich --activation tanh --depth 3", ("tanh", 3)),
        ("needy --activation m.py:bend", ("bend", 2)),
    ],
)
def test_a_model_keeps_its_own_defaults_until_it_is_given_others(cli, flags, expected):
    assert cli(f"fit --model m.py:{flags} {SMALL}").status == 0
    assert told("activation", "depth") == {expected}


def test_architectures_cross_with_activations_and_are_stored(cli):
    varied = "{activation: [relu, tanh], heads: [2, 4], skip: [true], kind-of: [5]}"
    Path("s.yaml").write_text(f"model: m.py:rich\nvary: {varied}")
    fits = cli(f"run s.yaml {SMALL} --out run").json["fits"]
    crossed = {(name, heads) for name in ("relu", "tanh") for heads in (2, 4)}
    assert told("activation", "heads", "skip", "kind_of") == {(*k, True, "5") for k in crossed}
    assert {(f["settings"]["activation"], f["settings"]["heads"]) for f in fits} == crossed
    Path("m.py").unlink()
    assert [f["settings"] for f in cli("fit run --json").json["fits"]] == [
        f["settings"] for f in fits
    ]


def test_a_model_that_fits_itself_is_told_its_rate_and_is_said_to_be_unchecked(cli):
    result = cli(f"compare --model m.py:rich --vary lr=0.1,0.2 {SMALL}")
    assert {(0.1,), (0.2,)} <= told("lr")
    assert "optimizer-unchecked" in result.codes


def test_an_argument_that_no_model_has_is_refused_with_its_line(cli):
    Path("s.yaml").write_text("model: m.py:rich\nvary:\n  layers: [1, 2]")
    result = cli("run s.yaml")
    assert (result.status, "line 3" in result.err, "layers" in result.err) == (2, True, True)


def test_a_module_that_is_told_its_activation_is_saved_as_itself(cli):
    examples = Path(__file__).parents[2] / "examples"
    data = f"--data {examples}/pendulum.csv --response period --samples 64 --steps 10 --no-check"
    line = f"train {data} --model {examples}/models.py:Residual --activation tanh --save m.pt"
    assert cli(line).status == 0
    assert ratecli.load_model("m.pt", allow_pickle=True).model.module.activate.__name__ == "tanh"


def test_activations_are_compared_within_each_architecture(cli):
    Path("s.yaml").write_text("vary: {model: [m.py:rich, m.py:needy], activation: [relu, tanh]}")
    pairs = cli(f"run s.yaml {SMALL}").json["comparisons"]
    assert [pair["a"].split()[0] == pair["b"].split()[0] for pair in pairs] == [True, True]
