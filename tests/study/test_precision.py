"""--precision adds repeats by a rule that never looks at the answer."""

import pytest

import ratecli


def half_widths(result, key="fits"):
    return [(one["ci"][1] - one["ci"][0]) / 2 for one in result[key]]


@pytest.mark.slow
def test_precision_adds_repeats_by_steins_rule_and_resumes(cli, toy):
    first = toy("--repeats 10 --json").json
    result = toy("--precision 0.008 --out run --json").json
    assert max(half_widths(result)) <= 0.008 < max(half_widths(first))
    repeats = result["settings"]["repeats"]
    assert repeats >= 10 * (max(half_widths(first)) / 0.008) ** 2
    assert min(half_widths(result)) >= min(half_widths(first)) * (10 / repeats) ** 0.5 - 1e-12
    assert result["measurements"] == toy(f"--repeats {repeats} --json").json["measurements"]
    assert toy("--precision 0.008 --out run --json").json == result
    assert cli("fit run --json").json["fits"] == result["fits"]
    assert (
        ratecli.measure(kind="monte-carlo", vary={"spread": [1, 3]}, precision=0.008).to_dict()
        == result
    )


@pytest.mark.slow
def test_precision_never_looks_at_the_gate(toy):
    counts = {
        toy(f"--precision 0.01 --min {bound} --json").json["settings"]["repeats"]
        for bound in (0, 1, 2)
    }
    assert len(counts) == 1


@pytest.mark.slow
def test_precision_of_a_comparison_is_that_of_its_difference(cli, toy):
    report = ratecli.measure(
        kind="monte-carlo", vary={"seed": [1, 2]}, compare=True, precision=0.012
    )
    result = report.to_dict()
    assert 0.008 < half_widths(result, "comparisons")[0] <= 0.012


@pytest.mark.parametrize("labels", ["", "--labels narrow,wide"])
def test_precision_that_is_out_of_reach_is_said_to_be(toy, labels):
    result = toy(f"--precision 1e-4 --max-repeats 12 --strict --json {labels}")
    assert (result.status, result.json["settings"]["repeats"]) == (3, 12)
    assert "imprecise" in result.codes


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--precision 0", "above 0"),
        ("--max-repeats 9", "limits --precision"),
        ("--precision 0.1 --repeats 30 --max-repeats 20", "above --max-repeats"),
        ("--precision 0.1 --shard 0/2 --out run", "a shard"),
    ],
)
def test_precision_refuses(toy, flags, cause):
    assert cause in " ".join(toy(flags).err.split())
