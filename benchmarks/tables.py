"""Time `ratecli fit` on tables of many shapes, and print the results as Markdown.

python benchmarks/tables.py [--rows 1000000]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ratecli.stats.table import OWN_COLUMNS
from ratecli.subjects.evidence import Evidence

OWN = ",".join([*OWN_COLUMNS, *vars(Evidence())])


def runs(
    count: int, sizes: int = 10, seeds: int | None = None
) -> Iterator[tuple[int, int, int, float]]:
    """Group, size, seed and error."""
    rng = np.random.default_rng(0)
    for i in range(count):
        size = 32 << i % sizes if sizes < 30 else i % sizes + 1
        group, seed = divmod(i // sizes, seeds or count)
        yield group, size, seed, rng.lognormal(0, 0.3) / size


def cases(rows: int) -> Iterator[tuple[str, str, Iterator[str], str]]:
    """A name, a header, the lines and the flags."""

    def plain(count: int, **shape: int) -> Iterator[str]:
        return (f"{n},{r},{e}" for _, n, r, e in runs(count, **shape))

    def groups() -> Iterator[str]:
        return (f"g{g},{n},{r},{e}" for g, n, r, e in runs(60_000, sizes=6, seeds=5))

    yield "30 rows", "n,seed,error", plain(30, sizes=6), ""
    for count in rows // 10, rows:
        yield f"{count:,} rows", "n,seed,error", plain(count), ""
    yield "the same, no seeds", "n,error", (f"{n},{e}" for _, n, _, e in runs(rows)), ""
    single = (f"{n},{e}" for _, n, _, e in runs(rows, sizes=rows))
    yield "the same, each at its own size", "n,error", single, "--json"
    commas = (line.replace(",", ";").replace(".", ",") for line in plain(rows))
    yield "the same, decimal commas", "n;seed;error", commas, ""
    yield "the same, aligned", "n seed error", (x.replace(",", "  ") for x in plain(rows)), ""
    objects = (json.dumps({"n": n, "seed": r, "error": e}) for _, n, r, e in runs(rows))
    yield "the same, JSON Lines", "", objects, ""
    checks = "0.01,0.0005,validation,,,,,1.234567890123456e-12,False,False,2"
    checks += "," * (OWN.count(",") - 10 - checks.count(","))  # the other columns are empty
    own = (f"a,samples,mse,{n},{r},{e},ok,449,{e},{e},{checks}" for _, n, r, e in runs(rows))
    yield "the same, with the checks' columns", OWN, own, ""
    yield "2,000 groups of 30 rows", "model,n,seed,error", groups(), "--by model"
    yield "the same, with --floor", "model,n,seed,error", groups(), "--by model --floor"


def measure(path: Path, flags: str) -> tuple[float, float]:
    """Seconds, and peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "ratecli", "fit", str(path), "--quiet", *flags.split()]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed")
    return time.perf_counter() - started, usage.ru_maxrss / (
        1e6 if sys.platform == "darwin" else 1e3
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    print("| Table | Seconds | MB |\n|---|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table"
        for name, header, lines, flags in cases(parser.parse_args().rows):
            with path.open("w") as file:
                print(header, file=file)
                file.writelines(line + "\n" for line in lines)
            print("| {} | {:.1f} | {:.0f} |".format(name, *measure(path, flags)), flush=True)
