"""Run a study on workers that Slurm starts. This has not been run on a real queue.

pip install dask-jobqueue
python examples/dask_slurm.py examples/smoothness.yaml --out runs/smoothness
"""

import subprocess
import sys

from dask_jobqueue import SLURMCluster

if __name__ == "__main__":
    with SLURMCluster(
        cores=8,
        processes=8,
        memory="16GB",
        walltime="01:00:00",
        # A worker leaves before Slurm kills it. If one job outlasts five of them, ratecli stops.
        worker_extra_args=["--lifetime", "55m"],
        scheduler_options={"dashboard_address": "127.0.0.1:0"},
    ) as cluster:
        cluster.adapt(maximum_jobs=4)
        command = ["ratecli", "run", *sys.argv[1:], "--scheduler", cluster.scheduler_address]
        sys.exit(subprocess.run(command).returncode)
