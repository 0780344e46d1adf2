"""A stored sweep is never passed off as the result of other code, and leaks nothing."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from ratecli.runs.encoding import sealed

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
PYTHON = f"{shlex.quote(sys.executable)} -SB"
SOLVER = "import sys\nn = int(sys.argv[1])\nprint({})"


def sweep(command, flags=""):
    return f"sweep {shlex.quote(command)} --sizes 4..64 --out run {flags}"


def awk(expression):
    return f"awk 'BEGIN {{OFMT = \"%.17g\"; n = {{size}}; print {expression}}}'"


@pytest.mark.slow
@pytest.mark.parametrize("command", [f"cd pkg && {PYTHON} solve.py", f"{PYTHON} -m pkg.solve"])
def test_an_edit_that_no_hash_shows_is_refused(cli, command):
    Path("pkg").mkdir()
    line, script = sweep(f"{command} {{size}}"), Path("pkg/solve.py")
    script.write_text(SOLVER.format("n**-2"))
    assert [cli(f"{line} --min 1.9").status for _ in range(2)] == [0, 0]
    stored = {file: file.read_bytes() for file in Path("run").rglob("*.*")}
    script.write_text(SOLVER.format("n**-1"))
    for flags in "", "--min 1.9", "--sizes 128,256":
        result = cli(f"{line} {flags}")
        assert (result.status, "choose another --out" in result.err) == (2, True)
    script.write_text(SOLVER.format("max(n**-2, 1e-3)"))  # which only the finer sizes show
    assert cli(f"{line} --min 1.9").status == 2
    assert stored == {file: file.read_bytes() for file in Path("run").rglob("*.*")}


def test_resuming_costs_one_job_and_a_gate_one_at_each_size(cli):
    line = sweep(f"echo {{size}} >> log; {awk('(1 + {seed} / n) / n')}")
    cli(line)
    for flags, sizes in ("", [4]), ("--min 0", [4, 8, 16, 32, 64]):
        Path("log").unlink()
        assert cli(f"{line} {flags} --jobs 1 --json").fit["trusted"]
        assert sorted(map(int, Path("log").read_text().split())) == sizes


def test_results_that_cannot_be_reproduced_pass_no_gate_once_stored(cli):
    command = f"echo >> log; {awk('(1 + c / 1e3) / n')}".replace("awk", "awk -v c=$(wc -c <log)")
    line = sweep(command, "--min 0.5 --jobs 1 --json")
    first, again = cli(line), cli(line)
    assert (first.status, again.status, again.codes) == (0, 3, {"stored-unchecked"})
    assert cli(f"{line} --strict --allow stored-unchecked").status == 0


def test_a_model_that_reads_its_parameters_is_checked_too(cli):
    Path("m.py").write_text(
        "import numpy as np, pathlib\n"
        "class Mean:\n"
        "    def fit(self, x, y):\n"
        "        self.value = y.mean() * float(pathlib.Path('share.txt').read_text())\n"
        "    def predict(self, x):\n"
        "        return np.full(len(x), self.value)\n"
    )
    statuses = []
    for share in "1", "1", "0.5":
        Path("share.txt").write_text(share)
        statuses.append(cli("fit --model m.py:Mean --samples 16,32 --repeats 2 --out run").status)
    assert statuses == [0, 0, 2]


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--floor", "--sizes 4..128"])
def test_a_rerun_keeps_the_stored_limit(cli, flags):
    line = sweep(awk("3 + n^-2"))
    cli(f"{line} --limit 3")
    for result in cli(f"{line} {flags} --json"), cli("fit run --json"), cli("report run --json"):
        assert result.fit["alpha"] == pytest.approx(2, abs=1e-3)


def test_standard_error_is_shown_and_reaches_no_file(cli, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter2")
    line = sweep(f"test {{size}} = 64 && echo $TOKEN >&2 && exit 1; {awk('1 / n')}")
    for form in "table", "json", "csv", "markdown", "latex":
        result = cli(f"{line} --format {form}")
        assert ("hunter2" in result.out, "hunter2" in result.err) == (False, True)
    assert cli("report run").status == 0
    assert not [file for file in Path("run").rglob("*.*") if b"hunter2" in file.read_bytes()]


def test_standard_error_that_an_older_release_stored_is_not_passed_on(cli):
    cli(sweep(f"test {{size}} = 64 && exit 1; {awk('1 / n')}"))
    (file,) = Path("run/jobs").glob("*-64.json")
    fields = json.loads(file.read_text())
    del fields["checksum"]
    fields["row"]["stderr"] = "hunter2"
    file.write_bytes(sealed(fields))
    result = cli("report run --json")
    assert ("hunter2" in result.out, "hunter2" in result.err) == (False, True)
    assert not [file for file in Path("run/report").iterdir() if b"hunter2" in file.read_bytes()]


@pytest.mark.slow
@pytest.mark.parametrize("given", [{}, {"OPENBLAS_NUM_THREADS": "7", "COLUMNS": "99"}])
def test_a_command_gets_the_environment_of_the_user(tmp_path, given):
    own = {"PATH": os.environ["PATH"], "PYTHONPATH": os.pathsep.join(sys.path)} | given
    line = [
        sys.executable,
        "-m",
        "ratecli",
        "sweep",
        "env > seen; echo 1e-{size}",
        "--sizes",
        "1,2",
    ]
    subprocess.run([*line, "--jobs", "1"], env=own, cwd=tmp_path, check=True, capture_output=True)
    seen = dict(row.split("=", 1) for row in (tmp_path / "seen").read_text().splitlines())
    names = "OPENBLAS_NUM_THREADS", "COLUMNS", "RATECLI_OWN_VARIABLES"
    assert {name: seen[name] for name in names if name in seen} == given


KEYS = "echo >> log; " + awk('"{\\"l2\\": " n^-2 ", \\"h1\\": " 1 / n ", \\"size\\": " n^-3 "}"')


def exponents(result):
    return {fit["label"]: round(fit["alpha"], 3) for fit in result.json["fits"]}


def test_any_keys_of_the_json_are_fitted_from_one_run_of_each_job(cli):
    assert "--error-column can name l2, h1, size" in cli(sweep(KEYS)).err
    Path("log").unlink()
    assert exponents(cli(sweep(KEYS, "--error-column l2,h1 --json"))) == {"l2": 2, "h1": 1}
    for source in "run", "run/measurements.csv":
        assert exponents(cli(f"fit {source} --json")) == {"l2": 2, "h1": 1}
    other = cli("fit run --error-column size --json").fit
    assert (other["metric"], other["alpha"]) == ("size", pytest.approx(3, abs=1e-3))
    assert len(Path("log").read_text()) == 5
    assert "no finite number as 'linf'" in cli(sweep(KEYS, "--error-column linf")).err


def test_commands_are_compared_key_by_key(cli):
    both = sweep(KEYS, f"{shlex.quote(KEYS.replace('n^-2', 'n^-4'))} --error-column l2,h1 --json")
    for result in cli(both), cli("compare run --json"):
        differences = [pair["difference"] for pair in result.json["comparisons"]]
        assert differences == pytest.approx([2, 0], abs=1e-3)


@pytest.mark.slow
def test_a_command_and_a_model_do_not_share_their_seeds(cli):
    cli(sweep(awk("(1 + {seed} / n) / n"), "--sizes 16..128 --repeats 3"))
    result = cli("compare run spline --samples 16..128 --repeats 3 --json")
    assert [pair["paired"] for pair in result.json["comparisons"]] == [False]
