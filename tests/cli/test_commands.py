"""The commands as users and scripts see them."""

import csv
import io
import re
import runpy
from pathlib import Path

import numpy as np
import pytest
import torch

from ratecli.activations import ACTIVATIONS

EXAMPLES = Path(__file__).parents[2] / "examples"
TINY = "--samples 32..128 --width 8 --steps 60 --repeats 3"
FIT_FIELDS = """label against metric alpha ci level stderr df method average constant floor sizes
    errors repeats local_orders theory warnings"""


@pytest.mark.slow
def test_tanh_learns_the_default_target_faster_than_relu(cli):
    result = cli("compare relu tanh --samples 128,2048 --repeats 4 --json")
    (pair,) = result.json["comparisons"]
    assert (pair["a"], pair["b"], pair["verdict"]) == ("relu", "tanh", "b-faster")
    relu, tanh = result.json["fits"]
    assert pair["difference"] == pytest.approx(tanh["alpha"] - relu["alpha"])
    assert "optimizer-limited" not in result.codes


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["--lr 1e-5 --steps 300", "--steps 1"])
def test_a_network_that_was_hardly_trained_is_flagged(cli, flags):
    result = cli(f"fit --samples 64..512 --width 16 --repeats 4 {flags} --json")
    assert "optimizer-limited" in result.codes


@pytest.mark.slow
def test_targets_are_compared_in_one_dimension(cli):
    result = cli(f"compare --vary target=fourier,sobolev {TINY} --no-check")
    assert "fourier / sobolev, 5 dimensions," in result.prose


def test_an_arm_that_diverged_is_reported_but_not_compared(cli):
    result = cli(f"compare --vary lr=0.01,1e9 --activation relu2 {TINY} --no-check")
    assert result.status == 4
    assert "no two exponents to compare" in " ".join(result.out.split())


@pytest.mark.slow
def test_a_comparison_repeats_the_optimizers_warning_in_its_verdict(cli):
    result = cli("compare relu tanh --init torch --steps 500 --samples 128,1024 --repeats 2")
    verdict = " ".join(result.out.split("\n\n")[-1].split())
    assert re.match(r"There is no verdict. Do not trust .*tanh: .*stopped too early", verdict)


def test_json_has_the_promised_fields_and_nothing_is_written(cli):
    document = cli(f"fit {TINY} --json").json
    assert {"format", "version", "settings", "fits", "comparisons", "gate"} <= set(document)
    assert set(FIT_FIELDS.split()) <= set(document["fits"][0])
    assert {"alpha", "kind", "source", "applies"} <= set(document["fits"][0]["theory"])
    resolved = {"samples": [32, 64, 128], "dim": 5, "engine": "fused", "widths": None}
    assert resolved.items() <= document["settings"].items()
    assert not list(Path().iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("command", ["fit", "compare relu gelu tanh --details", "generalize"])
def test_the_table_shows_the_numbers_within_80_columns(cli, command):
    table, fits = (
        cli(f"{command} {TINY}"),
        cli(f"{command.removesuffix(' --details')} {TINY} --json").json["fits"],
    )
    assert max(map(len, table.out.splitlines())) <= 80
    for fit in fits:
        assert f"{fit['alpha']:.2f} (95% interval" in table.prose
        assert all(f"{error:.3e}" in table.out for error in fit["errors"])
    assert "over n = 32..128" in table.prose


def test_csv_measurements_give_the_same_exponent(cli):
    text = cli(f"generalize {TINY} --format csv").out
    assert text.startswith("label,against,metric,size,seed,error,status,")
    table = np.log(
        [[float(r["size"]), float(r["error"])] for r in csv.DictReader(io.StringIO(text))]
    )
    (row,) = csv.DictReader(io.StringIO(cli(f"fit {TINY} --format csv").out))
    assert len(table) == 9
    assert float(row["alpha"]) == pytest.approx(-np.polyfit(*table.T, 1)[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        f"generalize {TINY}",
        f"generalize {TINY} --depth 3",
        "approx --widths 4,8 --repeats 3 --steps 4",
        "train --steps 50",
    ],
)
def test_a_seed_gives_the_same_numbers_on_any_number_of_cores(cli, command):
    one, five = (cli(f"{command} --json --jobs {jobs}").json for jobs in (1, 5))
    assert one == five
    assert one != cli(f"{command} --json --seed 1").json | {"settings": one["settings"]}


def test_more_repeats_and_sizes_leave_the_old_measurements_alone(cli):
    few = cli("generalize --samples 32 --width 8 --steps 60 --repeats 2 --no-check --json").json
    more = cli(f"generalize {TINY} --json").json
    assert few["measurements"] == more["measurements"][:2]


@pytest.mark.slow
def test_the_engines_agree(cli):
    fused, plain = cli(f"compare --vary engine=fused,torch --dtype float64 {TINY} --json").json[
        "fits"
    ]
    assert fused["errors"] == pytest.approx(plain["errors"], rel=1e-6)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("vary", "paired"),
    [
        ("depth=2,3", True),
        ("inputs=uniform,beta(2,5)", True),
        ("weight-decay=1e-4,1e-2", True),
        ("seed=1,2", False),
    ],
)
def test_any_one_setting_can_vary(cli, vary, paired):
    document = cli(f"compare tanh --vary '{vary}' {TINY} --engine torch --no-check --json").json
    (name,) = document["settings"]["vary"]
    a, b = (fit["settings"] for fit in document["fits"])
    assert {key for key in a if a[key] != b[key]} == {name}
    assert document["comparisons"][0]["paired"] == paired


@pytest.mark.slow
def test_a_flag_need_only_apply_to_one_arm(cli):
    result = cli(f"compare --vary solver=adam,lm --lr 0.02 {TINY} --steps 2 --no-check --json")
    assert [fit["settings"]["lr"] for fit in result.json["fits"]] == [[0.02], None]


@pytest.mark.slow
def test_selection_on_the_test_points_is_optimistic_and_says_so(cli):
    honest, paper = (cli(f"fit {TINY} --select {s} --json") for s in ("holdout", "test"))
    assert "optimistic-selection" in paper.codes - honest.codes
    validated = cli(f"fit {TINY} --json").fit["errors"]
    assert all(np.array(paper.fit["errors"]) <= validated)


@pytest.mark.slow
def test_a_diverging_candidate_loses(cli):
    wild, tame = (
        cli(f"fit {TINY} --activation relu2 --lr {lr} --json") for lr in ("0.01,1e9", 0.01)
    )
    assert wild.fit["errors"] == tame.fit["errors"]


def test_when_everything_diverges_the_run_could_not_finish(cli):
    result = cli(f"fit {TINY} --activation relu2 --lr 1e20 --norm none")
    assert (result.status, result.out) == (4, "")
    assert "diverged" in result.err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "code"),
    [
        ("--weight-decay 0.1,1", "grid-edge"),
        ("--bound 0.05", "bound-active"),
        ("--truncate 0.1", "truncation-active"),
    ],
)
def test_a_setting_that_holds_the_error_up_is_named(cli, flags, code):
    assert code in cli(f"fit {TINY} {flags} --json").codes


@pytest.mark.slow
@pytest.mark.parametrize("depth", [2, 3])
@pytest.mark.parametrize(("norm", "order", "bound"), [("linf", np.inf, 0.3), ("l2", 2, 1.1)])
def test_a_saved_network_has_its_bound_and_its_error(cli, depth, norm, order, bound):
    flags = f"--depth {depth} --norm {norm} --bound {bound} --truncate 0.5 --width 8 --steps 100"
    result = cli(f"train --target 'x1*x2' --samples 64 {flags} --save n.pt --json").json
    stored = torch.load("n.pt", weights_only=True)
    assert {"format": 1, "norm": norm, "bound": bound, "truncate": 0.5}.items() <= stored.items()
    network = runpy.run_path(EXAMPLES / "load_network.py")["load"]("n.pt").requires_grad_(False)
    size = torch.nn.utils.parameters_to_vector(network.parameters()).double().norm(order).item()
    assert size <= bound
    assert size == pytest.approx(result["norms"][norm])
    x = torch.cartesian_prod(*[(torch.arange(300) + 0.5) / 300] * 2)
    error = (network(x)[:, 0] - x.prod(1)).square().mean().item()
    assert error == pytest.approx(result["errors"]["mse"], rel=0.01)


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_the_example_loads_a_network_of_any_activation(cli, activation):
    flags = f"--activation {activation} --samples 32 --width 4 --steps 10 --no-check --engine torch"
    result = cli(f"train --target 'x1^2' {flags} --save n.pt --json").json
    network = runpy.run_path(EXAMPLES / "load_network.py")["load"]("n.pt").requires_grad_(False)
    x = (torch.arange(4000) + 0.5) / 4000
    error = (network(x[:, None])[:, 0] - x**2).square().mean().item()
    assert error == pytest.approx(result["errors"]["mse"], rel=0.01)


@pytest.mark.slow
def test_a_users_activation_gives_the_numbers_of_the_built_in_one(cli):
    Path("mine.py").write_text(
        "import torch\nprint('hello')\ndef f(z): return print('in f') or torch.tanh(z)\n"
    )
    mine, ours = cli(f"compare mine.py:f tanh {TINY} --dtype float64 --json").json["fits"]
    assert (mine["settings"]["engine"], ours["settings"]["engine"]) == ("torch", "fused")
    assert mine["errors"] == pytest.approx(ours["errors"], rel=1e-6)


@pytest.mark.slow
def test_a_users_label_stays_text(cli):
    name = "=[bold]$x^$.py"
    Path(name).write_text("def f(z): return z.tanh()\n")
    command = f"fit --activation '{name}:f' {TINY} --no-check"
    assert name in cli(f"{command} --plot f.svg").prose
    assert name in Path("f.svg").read_text()
    assert cli(f"{command} --format csv").out.splitlines()[1].startswith(f"'{name}")


def test_a_saved_target_gives_the_same_data(cli):
    data = "--samples 20 --noise 0 --seed 3"
    original = cli(f"target sobolev --dim 2 --smoothness 1.5 {data} --save t.json").out
    assert original.startswith("x1,x2,y\n")
    assert len(original.splitlines()) == 21
    assert cli(f"target t.json {data} --format csv").out == original
    assert "smoothness 1.5" in cli("target t.json").prose
    assert cli("target 'abs(x1-0.5)' --json").json["target"]["smoothness"] is None


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "file", "magic"),
    [
        (f"compare relu tanh {TINY}", "a.png", b"\x89PNG"),
        ("approx --widths 4 --repeats 1 --steps 2", "a.pdf", b"%PDF"),
        ("train --steps 20", "a.PNG", b"\x89PNG"),
        ("target cusp --samples 30", "a.svg", b"<?xml"),
        ("target fourier", "a.png", b"\x89PNG"),
    ],
)
def test_figures(cli, command, file, magic):
    assert cli(f"{command} --plot {file}").status == 0
    assert Path(file).read_bytes().startswith(magic)
    assert [path.name for path in Path().iterdir()] == [file]


def test_help_fits_a_screen_and_leads_to_every_flag(cli):
    def flags(line):
        return re.findall(r"^  (--[\w-]+)", cli(line).out, re.MULTILINE)

    assert len((short := cli("fit --help").out).splitlines()) <= 40
    assert {"--activation", "--against", "--data", "--min", "--plot"} < set(flags("fit --help"))
    assert len(flags("help fit")) == len(set(flags("help fit"))) > 50
    for topic, flag in ("networks", "--solver"), ("data", "--group"), ("tables", "--by"):
        assert f"ratecli help {topic}" in short
        assert flag in flags(f"help {topic}")
    assert "compare" in cli("help").prose
    assert "Did you mean data?" in cli("help dat").err


def test_a_dry_run_says_why_it_chose_each_default(cli):
    plan = cli("fit --noise 0 --bound 50 --dry-run").prose
    assert "--solver lm --samples 32,64,128,256,512 --width 16 --width-growth 1, as without" in plan
    assert "--norm" not in plan
