"""How the time of a whole job grows with n and with W, on one core."""

import time

from ratecli.runs.workers import perform
from ratecli.subjects.defaults import resolve

STEPS = {"fused": 100, "torch": 20}


def seconds(engine: str, n: int, width: int) -> float:
    given = {"samples": n, "width": width, "steps": STEPS[engine], "repeats": 1, "check": False}
    ((job,),) = resolve([given | {"engine": engine, "device": "cpu"}])[0].prepared().chains("")
    times = []
    for _ in range(4):
        started = time.perf_counter()
        perform(job, job.subject, None)
        times.append(time.perf_counter() - started)
    return min(times)


if __name__ == "__main__":
    for engine in STEPS:
        base = seconds(engine, 2048, 64)
        more_n, more_w = seconds(engine, 20480, 64) / base, seconds(engine, 2048, 640) / base
        print(f"{engine}: ten times n takes {more_n:.1f} times as long, ten times W {more_w:.1f}")
