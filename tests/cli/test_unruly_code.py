"""Users' functions that print, exit, wander off, change behind our back or have no bound."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from ratecli.runs.encoding import sealed

SMALL = "fit --samples 16..64 --width 4 --steps 5 --repeats 2 --no-check --device cpu"
NOISY = """
import atexit, ctypes, os, sys
atexit.register(os._exit, 0)
atexit.register(print, "at exit")
def f(x):
    ctypes.CDLL(None).puts(b"from C")
    os.system("echo from a subprocess")
    print("from Python", file=sys.__stdout__, flush=True)
    return x[:, 0] ** 2
"""
WANDERING = """
import os, numpy
os.chdir(os.path.join(os.path.dirname(__file__), "away"))
def f(x):
    os.chdir(os.path.join(os.path.dirname(__file__), "away"))
    return numpy.loadtxt("scale.txt") * x[:, 0] ** 2
def g(z): return z.tanh()
"""


def in_a_process(line, **options):
    command = [sys.executable, "-m", "ratecli", *line.split()]
    return subprocess.run(command, text=True, stderr=subprocess.PIPE, **options)


@pytest.mark.slow
def test_what_a_function_prints_goes_to_standard_error(cli):
    Path("mine.py").write_text(NOISY)
    result = in_a_process(f"{SMALL} --target mine.py:f --json --min 99", stdout=subprocess.PIPE)
    assert result.returncode in (1, 3)
    assert json.loads(result.stdout)["gate"]["result"] != "pass"
    assert all(text in result.stderr for text in ("a subprocess", "from Python"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("ending", "word"),
    [
        ("ctypes.CDLL(None).exit(0)", "exit(0)"),
        ("os._exit(1)", "exit(1)"),
        ("ctypes.string_at(0)", "crashed"),
        ("os.kill(os.getpid(), 9)", "memory"),
    ],
)
def test_a_function_that_ends_the_process_cannot_choose_our_status(cli, ending, word):
    Path("mine.py").write_text(f"import ctypes, os\ndef f(x): {ending}")
    result = in_a_process(f"{SMALL} --target mine.py:f --min 99", stdout=subprocess.PIPE)
    assert (result.returncode, result.stdout) == (4, "")
    assert word in result.stderr


def test_an_activation_that_exits_in_training_is_named(cli):
    code = "import sys\ndef g(z): return sys.exit(0) if z.shape[-1] == 64 else z.tanh()"
    Path("mine.py").write_text(code)
    result = cli(f"{SMALL} --activation mine.py:g")
    assert (result.status, "mine.py:g" in result.err, "sys.exit(0)" in result.err) == (2, 1, 1)


@pytest.mark.slow
@pytest.mark.parametrize("processes", [False, True])
def test_a_function_may_change_the_folder(cli, tmp_path, monkeypatch, processes):
    monkeypatch.setattr("ratecli.runs.local._WORTH_A_PROCESS", 1e-9 if processes else 1e9)
    Path("mine.py").write_text(WANDERING)
    Path("away").mkdir()
    Path("away/scale.txt").write_text("2")
    line = f"{SMALL} --target mine.py:f --activation mine.py:g --out run --plot a.png --jobs 2"
    assert cli(line).status == 0
    assert len(list(tmp_path.glob("run/jobs/*"))) == 6
    assert (tmp_path / "a.png").exists()
    assert [path.name for path in tmp_path.glob("away/*")] == ["scale.txt"]


@pytest.mark.slow
@pytest.mark.parametrize(("flag", "function"), [("--target", "f"), ("--activation", "g")])
def test_a_function_whose_data_changed_is_another_experiment(cli, flag, function):
    code = "import numpy\nK = float(numpy.loadtxt('k.txt'))\n"
    Path("mine.py").write_text(
        f"{code}def f(x): return x[:, 0] ** K\ndef g(z): return (K * z).sin()"
    )

    def resumed(value):
        Path("k.txt").write_text(value)
        return cli(f"{SMALL} {flag} mine.py:{function} --out run")

    assert [resumed(value).status for value in ("2", "2.00000001")] == [0, 0]
    changed = resumed("2.001")
    assert (changed.status, f"{flag}, mine.py:{function}, gave other" in changed.err) == (2, True)

    older = json.loads(Path("run/run.json").read_text())
    del older["curves"][0]["values"], older["checksum"]
    Path("run/run.json").write_bytes(sealed(older))
    assert "Found 6 of 6 jobs" in resumed("2").err


@pytest.mark.parametrize(
    "formula",
    ["1/(x1-0.3)", "abs(x1-0.777)^-0.5", "tan(2*x1)", "x3+1/(x1+x2-0.9)", "50+0.1/(0.71-x1)"],
)
def test_a_target_with_a_pole_is_refused(cli, formula):
    result = cli(f"fit --target '{formula}' --dry-run")
    assert (result.status, "does not settle" in result.err) == (2, True)


@pytest.mark.parametrize(
    "formula", ["1/(1e-6+(x1-0.3)^2)", "log(abs(x1-0.3))", "sign(x1-0.3)", "1/(x1+0.001)", "2+0*x1"]
)
def test_a_peak_or_a_jump_is_no_pole(cli, formula):
    assert cli(f"fit --target '{formula}' --dry-run").status == 0


def test_a_masked_value_is_refused(cli):
    code = "import numpy\ndef f(x): return numpy.ma.sqrt(x[:, 0] - {})"
    for shift, status in (0.3, 2), (-1, 0):
        Path("mine.py").write_text(code.format(shift))
        result = cli("target mine.py:f")
        assert (result.status, "masked" in result.err) == (status, bool(status))


@pytest.mark.parametrize(
    ("flags", "words"),
    [("--jobs 100000", "at most 99,999"), ("--inputs 'beta(1e9,1e9)'", "nearly one point")],
)
def test_an_extreme_value_is_refused_for_what_it_is(cli, flags, words):
    result = cli(f"fit {flags}")
    assert (result.status, words in result.err) == (2, True)


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize(
    ("redirection", "status", "words"),
    [
        (">&-", 4, "Standard output is closed"),
        (">/dev/full", 4, "Could not write standard output"),
        ("<&- 2>&-", 0, "Cusp"),
        ("--save /dev/stdout", 0, '"format": 1'),
    ],
)
def test_unusual_streams(redirection, status, words):
    line = f"{sys.executable} -m ratecli target cusp {redirection}"
    result = subprocess.run(line, shell=True, capture_output=True, text=True)
    assert result.returncode == status
    assert words.lower() in (result.stderr if status else result.stdout).lower()
