"""What shows only in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

RATECLI = [sys.executable, "-m", "ratecli"]
EXAMPLES = Path(__file__).parents[2] / "examples"


def python(code):
    """What it prints, if it exits with 0."""
    code = f"import sys; from ratecli.cli.main import run\n{code}"
    return subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["--help"], 0),
        (["fit", "--width", "0"], 2),
        (["target", "cusp"], 0),
        (["theory"], 0),
        (["construct", "--depth", "3"], 2),
        (["run", str(EXAMPLES / "smoothness.yaml"), "--dry-run"], 0),
        (["fit", str(EXAMPLES / "learning_curves.csv"), "--by", "model"], 0),
        (["fit", str(Path(__file__).parents[1] / "fixtures" / "cases-1")], 0),
    ],
)
def test_help_validation_and_fitting_load_no_heavy_library(arguments, status):
    heavy = {"torch", "llvmlite", "matplotlib", "scipy.stats", "scipy.optimize"}
    assert python(f"print(run({arguments}), {heavy} & set(sys.modules))").endswith(
        f"{status} set()\n"
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("bound", "status", "word"), [("0.5", 0, "holds"), ("2", 1, "regress"), ("0.8", 3, "repeats")]
)
def test_the_example_script_acts_on_each_status(bound, status, word):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    command = ["sh", EXAMPLES / "gate.sh", EXAMPLES / "learning_curves.csv", "--by", "model"]
    result = subprocess.run(
        [*command, "--min", bound], capture_output=True, text=True, env=os.environ | {"PATH": path}
    )
    assert result.returncode == status
    assert word in result.stderr.splitlines()[-1]


def test_help_loads_no_numpy():
    printed = python("run(['fit', '--help']); print({'numpy'} & set(sys.modules))")
    assert printed.endswith("set()\n")


@pytest.mark.slow
def test_without_llvmlite_the_torch_engine_steps_in():
    arguments = ["train", "--steps", "5", "--json"]
    code = f"sys.modules['llvmlite'] = None; sys.exit(run({arguments}))"
    assert '"engine": "torch"' in python(code)


@pytest.mark.slow
def test_without_torch_tables_work_and_training_says_what_to_install():
    table = ["fit", str(EXAMPLES / "learning_curves.csv"), "--by", "model"]
    lines = table, ["fit"], ["train"], ["construct"], ["compare", "relu", "spline"]
    code = f"sys.modules['torch'] = None; sys.stderr = sys.stdout; print(*map(run, {lines}))"
    printed = python(code)
    assert printed.endswith("0 4 4 4 4\n")
    assert printed.count("pip install torch") == 4


@pytest.mark.slow
def test_a_closed_pipe_is_silent_and_is_not_a_failed_gate():
    read, write = os.pipe()
    os.close(read)
    result = subprocess.run([*RATECLI, "target"], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (result.returncode, result.stderr) == (4, b"")
