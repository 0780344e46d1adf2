"""A user's program as the thing that is measured."""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from ratecli.subjects.command import numbers_in

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
EXAMPLES = Path(__file__).parents[2] / "examples"
INVERSE = "awk 'BEGIN {print (1 + {seed} % 3 / {size}) / {size}}'"


@pytest.fixture
def sweep(cli):
    def invoke(command, flags=""):
        sizes = "" if "sizes" in flags else "--sizes 4..32"
        return cli(f"sweep {shlex.quote(command)} {sizes} {flags}")

    return invoke


def example(arguments):
    return f"{shlex.quote(sys.executable)} -S {EXAMPLES}/{arguments}"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def pids():
    return list(map(int, Path("pids").read_text().split())) if Path("pids").exists() else []


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("rule", "order"), [("midpoint", 2), ("simpson", 4)])
def test_quadrature_rules_have_their_orders(sweep, rule, order):
    gate = f"--min {order - 0.02} --max {order + 0.02} --strict --json"
    result = sweep(example(f"quadrature.py {rule} {{size}}"), f"--sizes 8..128 {gate}")
    assert (result.status, result.fit["repeats"], result.fit["settled"]) == (0, 1, True)


@pytest.mark.slow
def test_monte_carlo_has_order_one_half(sweep):
    command = example("monte_carlo.py {size} {seed}")
    fit = sweep(command, "--sizes 16,64,256,1024 --precision 0.05 --predict 1e4 --json").fit
    assert fit["ci"][0] < 0.5 < fit["ci"][1] <= fit["ci"][0] + 0.1
    low, high = fit["predictions"][0]["ci"]
    assert low < (4 / 1e4) ** 0.5 < high


def test_steps_limits_and_comparisons(cli, sweep):
    square = "awk 'BEGIN {OFMT = \"%.17g\"; print -3 - {size}^2}'"
    result = sweep(square, "--step-sizes 1/4..1/32,0.01 --limit -3 --out run --json")
    assert (result.fit["alpha"], result.fit["step"]) == (pytest.approx(2), True)
    assert result.fit["sizes"] == [0.25, 0.125, 0.0625, 0.03125, 0.01]
    for source in "run", "run/measurements.csv":
        assert cli(f"fit {source} --json").fit["alpha"] == pytest.approx(2)
    assert "unless --limit" in sweep(square, "--step-sizes 0.1,0.2").err
    both = sweep(INVERSE, shlex.quote(INVERSE.replace("/ {size}}", "/ {size}^2}")) + " --json")
    (pair,) = both.json["comparisons"]
    assert (pair["difference"], pair["paired"]) == (pytest.approx(1, abs=1e-4), True)


def test_only_our_braces_are_filled_in(sweep):
    command = "size=7; echo '{a} {} {Size} {size!r}' ${size} {size} {seed} >> log; echo 1e-{size}"
    assert sweep(command, "--sizes 1,2 --repeats 1 --seed 2 --jobs 1").status == 0
    assert Path("log").read_text().splitlines()[0] == "{a} {} {Size} {size!r} 7 1 200000"


def test_without_a_seed_it_runs_once_unless_repeats_are_given(sweep):
    for flags, runs in ("", 2), ("--repeats 3", 6):
        sweep("echo >> log; echo 1e-{size}", f"--sizes 1,2 {flags}")
        assert len(Path("log").read_text()) == runs
        Path("log").unlink()


@pytest.mark.parametrize("text", ["0.5", "n 3\n 5D-1 \n\n", '9\r{"error": 0.5, "t": 1}\r\n'])
def test_the_last_line_is_the_error(text):
    assert numbers_in(text)["error"] == 0.5


@pytest.mark.parametrize(
    "text", ["", "0.5\ndone", "nan", "1 2", '{"e": "x"}', '{"error": true}', "{"]
)
def test_anything_else_is_none(text):
    with pytest.raises(ValueError, match=r"nothing|no finite number"):
        numbers_in(text)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("echo 1; exit 3", "status 3"), ("sleep 60", "--timeout"), ("echo no; exit", "'no'")],
)
def test_a_failure_is_a_row_that_passes_no_gate_and_is_tried_again(cli, sweep, fault, cause):
    command = (
        f"if [ {{size}}{{seed}} = 321 -a ! -e ok ]; then echo ouch >&2; {fault}; fi; {INVERSE}"
    )
    flags = "--timeout 2 --out run --min 0 --json"
    result = sweep(command, flags)
    (row,) = (row for row in result.json["measurements"] if row["status"] == "failed")
    assert (row["size"], row["seed"], row["error"], "ouch" in result.err) == (32, 1, None, True)
    assert cause in row["failure"]
    for again in (
        result,
        cli("fit run --min 0 --json"),
        cli("fit run/measurements.csv --min 0 --json"),
    ):
        assert (again.status, "failed" in again.codes, "diverged" in again.codes) == (
            3,
            True,
            False,
        )
    assert cli("fit run --min 0 --range :16").status == 0
    Path("ok").touch()
    mended = sweep(command, flags)
    assert (mended.status, "Found 31 of 32" in mended.err) == (0, True)


def test_a_typing_error_costs_one_run(sweep):
    result = sweep("echo >> log; no-such-program {size} {seed}", "--out run --jobs 4")
    assert (result.status, Path("log").read_text(), Path("run").exists()) == (2, "\n", False)
    assert "not found" in result.err


@pytest.mark.slow
def test_a_timeout_ends_the_children_too(sweep):
    apart = f"{sys.executable} -Sc 'import os, time; os.setsid(); time.sleep(60)'"
    command = (
        f"trap '' TERM; sleep 60 & echo $! >> pids; {apart} & echo $! >> pids; wait # {{size}}"
    )
    assert "ran past --timeout" in sweep(command, "--timeout 0.5").err
    assert len(pids()) == 2
    wait_until(lambda: all(map(is_gone, pids())))


@pytest.mark.slow
@pytest.mark.parametrize("how", ["SIGINT", "SIGKILL"])
def test_a_kill_leaves_no_process_and_resumes_with_the_same_numbers(sweep, how):
    command = (
        f"if [ {{size}} = 8 -a ! -e ok ]; then sleep 60 & echo $! >> pids; wait; fi; {INVERSE}"
    )
    line = [sys.executable, "-m", "ratecli", "sweep", command, "--sizes", "4..32", "--out", "run"]
    with subprocess.Popen([*line, "--jobs", "2"]) as process:
        wait_until(lambda: len(pids()) == 2)
        process.send_signal(getattr(signal, how))
    wait_until(lambda: all(map(is_gone, pids())))
    Path("ok").touch()
    resumed = sweep(command, "--out run --json")
    assert "Found" in resumed.err
    assert resumed.json == sweep(command, "--json").json


@pytest.mark.slow
def test_reading_a_run_executes_nothing_and_an_edited_script_is_another_experiment(cli, sweep):
    Path("s.sh").write_text("echo >> log; echo 1e-$1")
    for shard in "0/2", "1/2":
        assert sweep("sh s.sh {size}", f"--sizes 1,2,3 --out run --shard {shard}").status == 0
    for line in (
        "fit run",
        "report run",
        "compare run run",
        "sweep 'sh s.sh {size}' --sizes 1,5 --dry-run",
    ):
        assert cli(line).status == 0
    assert len(Path("log").read_text()) == 3
    Path("a.py").write_text("import sys, b\nprint(b.C / int(sys.argv[1]))")
    for constant, status in (1, 0), (22, 2):
        Path("b.py").write_text(f"C = {constant}")
        assert sweep(f"{sys.executable} a.py {{size}}", "--out other").status == status
    Path("s.sh").write_text("echo 2e-$1")
    assert "has been edited" in sweep("sh s.sh {size}", "--sizes 1,2,3 --out run").err


def test_a_study_may_hold_commands(cli):
    Path("s.yaml").write_text(
        "sizes: 1,2\nvary:\n  command: ['echo 1e-{size} # a, (b', 'echo 2e-{size}']"
    )
    assert [fit["errors"][0] for fit in cli("run s.yaml --json").json["fits"]] == pytest.approx(
        [0.1, 0.2]
    )


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("echo '{size}' --sizes 1,2", "has no {size}"),
        ("'echo {size}'", "needs either --sizes"),
        ("'echo {size}' --sizes 1,2 --step-sizes 1,2", "needs either --sizes"),
        ("'echo {size}' --sizes '1;touch x'", "whole number"),
        ("'echo {size}' --step-sizes 0,1", "above 0"),
        ("'echo {size}' --step-sizes 0.1..0.03", "A range halves"),
        ("'echo {size}' --step-sizes 0.1", "Give --step-sizes a list"),
        ("'echo {size}' --sizes 1,2 --seed 3", "without {seed}"),
    ],
)
def test_faults_are_named(cli, line, words):
    result = cli(f"sweep {line}")
    assert (result.status, words in result.err) == (2, True), result.err
