"""The figures of docs/own.md. They take about 20 minutes.

Name some of baselines, data, module and overhead to run only those.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from results import interval, ratecli_json

MODELS = Path(__file__).parents[1] / "examples" / "models.py"
SEED = "--seed", "701"  # which had no part in choosing any default


def table(fits: list[dict]) -> None:
    for fit in fits:
        errors = " | ".join(f"{error:.2e}" for error in fit["errors"])
        codes = ", ".join(dict.fromkeys(warning["code"] for warning in fit["warnings"]))
        print(f"| {fit['label']} | {errors} | {interval(fit['alpha'], fit['ci'])} | {codes} |")
    print(flush=True)


def compared(*arguments: str) -> None:
    result = ratecli_json("compare", *arguments, *SEED)
    table(result["fits"])
    for pair in result["comparisons"]:
        last, difference = pair["levels"][-1], interval(pair["difference"], pair["ci"])
        print(
            f"{pair['b']} - {pair['a']}: {difference}; at the last size the errors' ratio is",
            end=" ",
        )
        print(interval(last["ratio"], last["ci"]), flush=True)


def baselines() -> None:
    arms = "spline", "kernel", "relu", "tanh", "gelu", "--versus", "spline"
    compared(*arms, "--target", "sobolev", "--smoothness", "2", "--repeats", "40")
    for s in "1", "2", "3", "4", "6":
        width = "--against", "width", "--smoothness", s
        print(f"s = {s}, W = 32..512, and then W = 8..128")
        table(ratecli_json("fit", "--model", "spline", *width, *SEED)["fits"])
        if s in "24":
            compared("spline", "relu", "tanh", *width, "--versus", "spline")


def data() -> None:
    """One function, learned from fresh samples and from a file of 20,000."""
    for seed in "701", "702", "703":
        with tempfile.TemporaryDirectory() as folder:
            target, file = Path(folder, "target.json"), Path(folder, "rows.csv")
            line = "target --samples 20000 --format csv --quiet --seed", seed, "--save"
            command = [sys.executable, "-m", "ratecli", *" ".join(line).split(), target]
            file.write_bytes(subprocess.check_output(command))
            for source in (
                ("--target", target),
                ("--data", file, "--response", "y", "--limit", "0.01", "--samples", "128..2048"),
            ):
                print(f"seed {seed}, {source[0]}", end=" ")
                table(ratecli_json("fit", *source, "--seed", seed)["fits"])


def module() -> None:
    compared("gelu", f"{MODELS}:plain", "--init", "torch", "--repeats", "16")


def overhead() -> None:
    """The seconds that 900 more runs add to a sweep, beside those that they add to a shell loop."""

    def timed(line: str) -> float:
        started = time.perf_counter()
        subprocess.run(line, shell=True, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started

    sweep = f"{sys.executable} -m ratecli sweep '/bin/echo 1{{seed}}e-{{size}}' --sizes 1,2,3,4"
    lines = {
        "a shell loop": "for k in $(seq $((4 * REPEATS))); do /bin/echo 1; done",
        "sweep": f"{sweep} --repeats REPEATS --jobs 1 --quiet",
        "sweep with --out and --timeout": f"run=$(mktemp -d); {sweep} --repeats REPEATS --jobs 1 "
        "--quiet --timeout 9 --out $run; rm -r $run",
    }
    for name, line in lines.items():
        few, many = (
            median(timed(line.replace("REPEATS", r)) for _ in range(3)) for r in ("25", "250")
        )
        print(f"{name}: {(many - few) / 0.9:.1f} ms for each run")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (overhead, data, baselines, module)}
    for name in sys.argv[1:] or parts:
        parts[name]()
