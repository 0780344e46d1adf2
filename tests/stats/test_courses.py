"""A gate judges where a curve is going, and its level. Diagnoses read what was recorded."""

import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import ratecli

N = 8.0 * 2 ** np.arange(5)
EXACT = "fit - --deterministic --min 1.9"


def exact(errors, form=""):
    return "n,error\n" + "".join(f"{n},{e:{form}}\n" for n, e in zip(N, errors, strict=True))


def noisy(sizes, errors, **columns):
    columns = {name: np.broadcast_to(cells, errors.shape) for name, cells in columns.items()}
    rows = [["n", "seed", "error", *columns]] + [
        [sizes[k], r, errors[r, k], *(cells[r, k] for cells in columns.values())]
        for r, k in np.ndindex(errors.shape)
    ]
    return "\n".join(",".join(map(str, row)) for row in rows)


def noise(seed, sizes, deviation=0.03, repeats=5):
    return np.random.default_rng(seed).lognormal(0, deviation, (repeats, len(sizes)))


def test_a_curve_that_ends_slower_than_asked_does_not_pass(cli):
    sizes = 256 * 2 ** np.arange(4)
    result = cli("fit - --min 1.2", noisy(sizes, (3 + 64 * (sizes / 256) ** -2) * noise(0, sizes)))
    assert (result.status, "Over the last sizes" in result.out) == (3, True)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("count", [4, 5, 7])
def test_an_exponent_that_has_halved_above_a_shared_floor_does_not_pass(cli, seed, count):
    sizes = 128 * 2 ** np.arange(count)
    old, new = (
        noisy(sizes, (1 + (sizes / 128) ** -a / 2) * noise(seed, sizes, 0.01)) for a in (1, 0.5)
    )
    Path("old.csv").write_text(old)
    assert cli("compare old.csv - --min -0.05", new).status in (1, 3)
    assert cli("compare old.csv - --min -0.05", old).status in (0, 3)


@pytest.mark.parametrize(
    ("errors", "status"),
    [
        (5 / N**2, 0),
        (5 / N**2 + 0.005 / N, 3),
        (0.667 / N**2 - 1.7e-4 / N, 3),
        (0.37 - 1 / N**2, 1),
        (0.37 + 1 / N**2, 1),
        (0.37 + 0 * N, 1),
        (np.exp(N / 8), 1),
        (5 / N**2 + 1e-30 * np.exp(N), 1),
    ],
    ids=["second", "hidden", "dropped", "below", "above", "constant", "growing", "unstable"],
)
def test_solvers(cli, errors, status):
    assert cli(EXACT, exact(errors)).status == status


def test_a_solver_that_converges_to_the_wrong_value_is_not_trusted(cli):
    fit = cli("fit - --deterministic --json", exact(0.37 + 1 / N**2)).fit
    assert (fit["trusted"], fit["floor"], fit["local_orders"][-1] < 0.01) == (False, None, True)


def test_a_bound_on_the_level(cli):
    line = f"{EXACT} --max-error 0.001"
    assert [cli(line, exact(c / N**2)).status for c in (5, 5000)] == [0, 1]
    assert cli("fit - --deterministic --max-error 1", exact(0.37 + 1 / N**2)).status == 0


def test_allow_works_without_strict(cli):
    text = noisy(N, noise(0, N) / N) + "\n256,0,"
    assert [cli(f"fit - --min 0.5 {f}", text).status for f in ("", "--allow dropped-rows")] == [
        3,
        0,
    ]


def test_in_python_a_gate_is_true_only_if_it_passed():
    table = {"n": N, "error": 1 / N}
    gates = [ratecli.load(table, deterministic=True, min=bound).gate for bound in (0.9, 1.9)]
    assert [*map(bool, gates), bool(ratecli.load(table, min=0.9).gate)] == [True, False, False]
    assert "lies below --min 1.9" in repr(gates[1])


@pytest.mark.slow
def test_a_ratio_is_judged_where_the_exponents_are_unknown(cli):
    rng = np.random.default_rng(0)
    x = rng.random(400)
    rows = np.column_stack([x, np.sin(6 * x) + rng.normal(0, 0.2, 400)])
    np.savetxt("d.csv", rows, delimiter=",", header="x,y", comments="")
    Path("m.py").write_text(
        "from sklearn.linear_model import LinearRegression as line\n"
        "from sklearn.neighbors import KNeighborsRegressor as near, KNeighborsRegressor as same"
    )
    line = "--data d.csv --response y --samples 64,128,256 --max-ratio 1.2"
    assert [cli(f"compare m.py:near m.py:{b} {line}").status for b in ("line", "same")] == [1, 0]


@pytest.mark.parametrize("repeated", [True, False])
def test_a_third_column_of_a_joint_law_is_named(cli, repeated):
    rng = np.random.default_rng(0)
    a, b = 10 ** (rng.integers(4, 9, (2, 120)) if repeated else rng.uniform(4, 8, (2, 120)))
    used = b * rng.uniform(0.02, 1, 120)
    for seen, status in (used, 3), (b, 0):
        loss = (1 + 30 * a**-0.34 + 40 * seen**-0.36) * rng.lognormal(0, 0.004, 120)
        np.savetxt("t.csv", np.c_[a, b, used, loss], delimiter=",", header="a,b,used,loss")
        result = cli("fit t.csv --size-column a,b --floor --min 0.1")
        assert (result.status, "changes with used" in " ".join(result.out.split())) == (
            status,
            status > 0,
        )


def damaged_and_twins(cli, seed):
    """Return the statuses of damaged tables, and those of the tables that they were made from."""
    rng = np.random.default_rng(seed)
    sizes, repeats = 8 * 2 ** np.arange(rng.integers(5, 8)), rng.integers(3, 7)
    errors, third = (
        sizes**-2.0 * noise(seed, sizes, 0.03, repeats),
        rng.random((repeats, len(sizes))),
    )
    third = third if rng.random() < 0.5 else (third > 0.5) * 1
    bent = errors * np.maximum(sizes / sizes[-rng.integers(2, 4)], 1)
    Path("old.csv").write_text(noisy(sizes, sizes**-2.0 * noise(-seed % 997, sizes, 0.03, repeats)))
    form, near = rng.choice(["", ".6e", ".3e", ".2e"]), 1 + rng.uniform(-1, 1) * (8 / N) ** 2 / 3
    solver = rng.uniform(1, 10) / N**2 * (near if rng.random() < 0.5 else 1 + (near - 1) * N / 16)
    hidden = solver * (1 + rng.choice([-1, 1]) * rng.uniform(0.15, 0.3) * N / N[-1])
    gates = "fit - --min 1.3", "compare old.csv - --min -0.7 --max-ratio 9"
    damaged = [(gate, noisy(sizes, bent)) for gate in gates] + [(EXACT, exact(hidden, form))]
    damaged.append((gates[0], noisy(sizes, errors * np.exp(third / 2), knob=third)))
    twins = [(gate, noisy(sizes, errors, knob=third, rmse_train=errors * third)) for gate in gates]
    twins = [(f"{gate} --error-column error", text) for gate, text in twins]
    return [
        [cli(*one).status for one in some]
        for some in (damaged, [*twins, (EXACT, exact(solver, form))])
    ]


@pytest.mark.slow
def test_no_gate_passes_a_bent_end_a_hidden_order_or_a_third_column(cli):
    damaged, twins = zip(*(damaged_and_twins(cli, seed) for seed in range(1, 101)), strict=True)
    assert np.isin(damaged, [1, 3]).all()
    assert np.all(np.mean(np.equal(twins, 0), axis=0) >= 0.95)


def test_a_program_s_output_is_read_as_a_log(cli):
    Path("p.py").write_text(
        'import sys\nprint("assembling\\nL2-error:", 0.7 * int(sys.argv[1]) ** -3)'
    )
    fit = cli(f"sweep '{sys.executable} p.py {{size}}' --sizes 4..32 --json").fit
    assert fit["alpha"] == pytest.approx(3)
    assert cli("sweep 'echo error: {size}; echo nan' --sizes 4..32").status == 2


def test_a_log_in_sentences(cli):
    log = "".join(
        f"Pass {k}\nThe mesh has {n:.0f}\N{NO-BREAK SPACE}unknowns.\n"
        f"CG stopped at step: {9 + 7 * k}, residual: 1e-13\n"
        f"L2 error is: {2 / n}\nH1 error is: {3 / n**0.5}\n"
        for k, n in enumerate(N)
    )
    fits = cli("fit - --error-column 'L2 error,H1 error' --json", log).json["fits"]
    assert [fit["alpha"] for fit in fits] == pytest.approx([1, 0.5])


@pytest.mark.parametrize("form", ["| {} |", "{}"])
@pytest.mark.parametrize("corner", ["depth \\ width", "depth/width", "method", "n"])
def test_sizes_across_the_header(cli, corner, form):
    rows = [[corner, *map(int, N)], *([k + 2, *N**-a] for k, a in enumerate([1, 2, 2.5]))]
    text = "\n".join(form.format(" | ".join(map(str, row))) for row in rows)
    fits = cli("fit - --json", text).json["fits"]
    assert {f["label"]: f["alpha"] for f in fits} == pytest.approx({"2": 1, "3": 2, "4": 2.5})


def test_a_missing_size_in_the_header_is_not_made_up(cli):
    rows = "first,0.5,0.25,0.125,0.0625"
    assert cli("fit - --json", f"method,2,4,8,16\n{rows}").fit["alpha"] == pytest.approx(1)
    assert cli("fit -", f"method,,4,8,16\n{rows}").status == 2


def test_advice_quotes_a_column_s_name(cli):
    name = "a b; echo hi"
    rows = (f"{n},{kind},{n**-a}" for kind, a in zip("xy", (1, 2), strict=True) for n in N)
    result = cli("fit -", "\n".join([f"n,{name},error", *rows]))
    assert f"--by {shlex.quote(name)}" in " ".join(result.err.split())


@pytest.mark.slow
def test_a_network_that_descent_has_fitted_is_not_too_wide(cli):
    flags = "--activation tanh --noise 0 --width 16 --samples 32..256 --repeats 2 --no-check"
    assert "too-wide" not in cli(f"fit {flags} --json").codes


@pytest.mark.slow
def test_a_network_that_learns_nothing_of_its_target_is_told_so(cli):
    result = cli("compare relu gelu --dim 50 --repeats 3 --samples 128..512 --steps 200 --no-check")
    assert ("nothing-learned" in result.out, "repeats would" in result.prose) == (True, False)


@pytest.mark.slow
def test_poisson_s_error_keeps_falling_on_a_lacunary_solution(cli):
    flags = "--activation tanh --target lacunary --smoothness 2.5 --widths 16..64 --seed 1"
    rows = cli(f"approx --problem poisson {flags} --repeats 2 --no-check --json").json[
        "measurements"
    ]
    assert all(row["error"] < 0.2 * row["size"] ** -2.5 for row in rows)
