"""What shows only in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

RATECLI = [sys.executable, "-m", "ratecli"]
EXAMPLES = Path(__file__).parents[1] / "examples"


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--help"],
        ["fit", "--width", "0"],
        ["target", "cusp"],
        ["theory"],
        ["construct", "--depth", "3"],
        ["run", str(EXAMPLES / "smoothness.yaml"), "--dry-run"],
    ],
)
def test_help_validation_and_targets_load_no_heavy_library(arguments):
    heavy = {"torch", "numba", "matplotlib", "scipy.stats"}
    code = (
        f"import sys, ratecli.cli.main as m; m.run({arguments}); print({heavy} & set(sys.modules))"
    )
    assert python(code).stdout.endswith("set()\n")


def test_a_table_is_fitted_without_a_heavy_library():
    heavy = {"torch", "numba", "matplotlib", "scipy.stats", "scipy.optimize"}
    arguments = ["fit", str(EXAMPLES / "learning_curves.csv"), "--by", "model"]
    code = (
        f"import sys, ratecli.cli.main as m; print(m.run({arguments}), {heavy} & set(sys.modules))"
    )
    assert python(code).stdout.endswith("0 set()\n")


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


def test_without_numba_the_torch_engine_steps_in():
    arguments = ["train", "--steps", "5", "--json"]
    code = f"import sys, ratecli.cli.main as m; sys.modules['numba'] = None; m.run({arguments})"
    assert '"engine": "torch"' in python(code).stdout


def test_the_kernel_loads_where_no_folder_is_writable():
    code = (
        "from numba.core.caching import CacheImpl; CacheImpl._locator_classes = []\n"
        "from ratecli.training.fused.kernel import descend; print(descend.stats.cache_path)"
    )
    assert python(code).stdout == "None\n"


def test_a_closed_pipe_is_silent_and_is_not_a_failed_gate():
    read, write = os.pipe()
    os.close(read)
    result = subprocess.run([*RATECLI, "target"], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (result.returncode, result.stderr) == (4, b"")
