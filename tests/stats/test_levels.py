"""A comparison's errors size by size, and --versus."""

import numpy as np
import pytest
from scipy import stats

import ratecli

SIZES = np.array([32, 64, 128, 256])


def errors(constant, alpha, seed):
    return constant * SIZES**-alpha * np.random.default_rng(seed).lognormal(0, 0.05, (6, 4))


def table(**arms):
    rows = (
        f"{name},{n},{seed},{found[seed, k]}"
        for name, found in arms.items()
        for seed in range(6)
        for k, n in enumerate(SIZES)
    )
    return "\n".join(["model,n,seed,error", *rows])


@pytest.mark.parametrize("paired", [True, False])
def test_levels_are_t_intervals_of_the_log_ratio(paired):
    a, b = errors(1, 0.5, 0), errors(9, 0.8, 1)
    seeds = np.arange(6) + (0 if paired else 6)
    (pair,) = ratecli.compare(ratecli.fit(SIZES, a), ratecli.fit(SIZES, b, seeds))
    logs = np.log(b), np.log(a)
    test = stats.ttest_rel(*logs) if paired else stats.ttest_ind(*logs, equal_var=False)
    assert [level.size for level in pair.levels] == SIZES.tolist()
    np.testing.assert_allclose([v.ci for v in pair.levels], np.exp(test.confidence_interval()).T)


def test_the_verdict_says_when_the_faster_arm_has_the_larger_errors(cli):
    slow = errors(1, 0.5, 0)
    behind = cli("compare - --by model", table(a=slow, b=errors(9, 0.8, 1))).prose
    assert "b converges faster than a" in behind
    assert "at n = 256 the error of b is still 1.7" in behind
    assert "still" not in cli("compare - --by model", table(a=slow, b=errors(1, 0.8, 1))).prose


def test_versus_sets_the_baseline_of_the_pairs_and_the_gate(cli):
    text = table(a=errors(1, 0.5, 0), b=errors(1, 0.8, 1), c=errors(1, 1.1, 2))
    found = cli("compare - --by model --versus c --max 0 --json", text)
    assert [(p["a"], p["b"]) for p in found.json["comparisons"]] == [("c", "a"), ("c", "b")]
    assert found.status == 0
    assert "Choose from a, b, c" in cli("compare - --by model --versus d", text).err
    assert "Choose from relu, tanh" in cli("compare relu tanh --versus gelu").err
