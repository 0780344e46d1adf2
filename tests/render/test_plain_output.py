"""What a newcomer reads: short, and with each doubt explained where it stands."""

from pathlib import Path

import numpy as np
import pytest

import ratecli

TABLE = Path(__file__).parents[2] / "examples" / "learning_curves.csv"


def write_arms(slopes):
    """Each arm's error falls exactly as a power, which differs from seed to seed."""
    rows = (
        f"{name},{n},{seed},{n**-slope}"
        for name, own in slopes.items()
        for seed, slope in enumerate(own)
        for n in (2, 4, 8, 16)
    )
    Path("t.csv").write_text("\n".join(["arm,n,seed,error", *rows]))


@pytest.mark.slow
def test_a_comparison_fits_one_screen_and_details_gives_the_rest(cli):
    line = "compare relu tanh --samples 64..512 --width 64 --steps 400 --repeats 4"
    brief, full = cli(f"{line} --out run"), cli(f"{line} --out run --details")
    blocks = [block for block in brief.out.split("\n\n") if not block.startswith("Warning")]
    assert len("\n\n".join(blocks).splitlines()) <= 24
    rows = [row.split() for row in brief.out.splitlines()]
    for fit in cli(f"{line} --out run --json").json["fits"]:
        numbers = [f"{value:.2f}" for value in (fit["alpha"], *fit["ci"])]
        assert [fit["label"], *numbers[:2], "to", numbers[2], f"{fit['errors'][-1]:.3e}"] in rows
    assert ("Theory" in brief.out, "Theory" in full.out) == (False, True)
    assert brief.out.split("\n\n")[-1] == full.out.split("\n\n")[-1]


def test_details_are_for_the_terminal_and_python_has_them_too(cli):
    assert "for the terminal" in cli(f"compare {TABLE} --by model --details --json").err
    report = ratecli.load(TABLE, by="model", compare=True, details=True)
    assert str(report) == cli(f"compare {TABLE} --by model --details").out.rstrip()


def test_a_short_comparison_keeps_its_forecasts(cli):
    assert cli(f"compare {TABLE} --by model --predict 1e4").prose.count("at n = 10000") == 2


@pytest.mark.parametrize("arms", [3, 4])
def test_an_unresolved_interval_that_misses_zero_is_explained(cli, arms):
    wobble = np.array([-0.1, -0.05, 0, 0.05, 0.1])
    slopes = {"a": 1 + wobble, "b": 1.11 + 2 * wobble, "c": 1 + 9 * wobble, "d": 1 - 8 * wobble}
    write_arms(dict(list(slopes.items())[:arms]))
    pair = cli("compare t.csv --by arm --json").json["comparisons"][0]
    assert (pair["ci"][0] > 0, pair["verdict"]) == (True, "unresolved")
    assert "may miss 0 by chance" in cli("compare t.csv --by arm").prose


def test_a_rate_is_called_proved_only_where_it_is(cli):
    assert "not proved for this run: Theorem 4.1 needs depth 6" in cli("theory --depth 3").prose
    assert "not proved" not in cli("theory --depth 6").prose


def test_another_setting_as_the_axis_leads_to_vary(cli):
    result = cli("fit --against depth")
    assert (result.status, "compare --vary depth=" in result.err) == (2, True)


@pytest.mark.slow
def test_no_gate_rules_on_an_exponent_in_doubt_and_no_verdict_claims_it(cli):
    line = "fit --width 1 --samples 64..512 --steps 200 --repeats 4 --out run"
    assert [cli(f"{line} {gate}").status for gate in ("--max 2", "--min 2", "--strict")] == [3] * 3
    result = cli(f"{line} --json")
    assert (result.fit["trusted"], "width-limited" in result.codes) == (False, True)
    allowed = f"--strict --allow {','.join(result.codes)}"
    assert [cli(f"{line} {gate} {allowed}").status for gate in ("--max 2", "--min 2")] == [0, 1]
    verdict = " ".join(cli(line).out.split("\n\n")[-1].split())
    assert verdict.startswith("Do not trust the exponent of gelu: the network is too narrow")
    assert "the exponent is" not in verdict
    assert "in doubt" in cli(f"{line} --format markdown").out


def test_a_skipped_optimizer_check_is_mentioned_unless_the_size_is_the_steps(cli):
    line = "fit --target sin(5*x1) --activation tanh --width 8 --repeats 1 --jobs 1"
    skipped = cli(f"{line} --samples 16..64 --steps 8 --no-check")
    assert "Optimizer not checked" in skipped.out
    against_steps = cli(f"{line} --samples 64 --against steps --steps 2..8")
    assert "Exponent" in against_steps.out
    assert "Optimizer" not in against_steps.out


def test_the_verdict_against_steps_speaks_of_doubling_the_steps(cli):
    rows = (f"{steps},{seed},{(1 + seed) / steps}" for steps in (2, 4, 8, 16) for seed in range(3))
    Path("t.csv").write_text("\n".join(["steps,seed,error", *rows]))
    assert "doubling the steps divides" in " ".join(cli("fit t.csv").out.split())
