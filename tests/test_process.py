"""What shows only in a process of its own."""

import os
import signal
import subprocess
import sys

import pytest

RATECLI = [sys.executable, "-m", "ratecli"]


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--width", "0"], ["target", "cusp"]])
def test_help_validation_and_targets_load_no_heavy_library(arguments):
    heavy = {"torch", "numba", "matplotlib", "scipy.stats"}
    code = (
        f"import sys, ratecli.cli.main as m; m.run({arguments}); print({heavy} & set(sys.modules))"
    )
    assert python(code).stdout.endswith("set()\n")


def test_without_numba_the_torch_engine_steps_in():
    arguments = ["train", "--steps", "5", "--json"]
    code = f"import sys, ratecli.cli.main as m; sys.modules['numba'] = None; m.run({arguments})"
    assert '"engine": "torch"' in python(code).stdout


def test_an_interrupt_stops_the_workers_and_exits_130(tmp_path):
    source = "import sys, threading\ndef f(z):\n"
    source += "    if threading.current_thread() is not threading.main_thread():\n"
    source += (
        "        print('training', file=sys.stderr, flush=True)\n        threading.Event().wait()\n"
    )
    (tmp_path / "mine.py").write_text(source + "    return z.tanh()\n")
    command = [*RATECLI, "train", "--activation", f"{tmp_path}/mine.py:f"]

    def hear_interrupts():  # a background shell ignores them
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=hear_interrupts
    ) as p:
        try:
            assert p.stderr.readline() == "training\n"
            p.send_signal(signal.SIGINT)
            assert p.communicate(timeout=60)[1] == "Interrupted.\n"
        finally:
            p.kill()
    assert p.returncode == 130


def test_a_closed_pipe_is_silent_and_is_not_a_failed_gate():
    read, write = os.pipe()
    os.close(read)
    result = subprocess.run([*RATECLI, "target"], stdout=write, stderr=subprocess.PIPE)
    os.close(write)
    assert (result.returncode, result.stderr) == (4, b"")
