#!/bin/sh
# A study as a job array. This has not been run on a real queue.
#
#   sbatch --wait examples/slurm.sh
#   ratecli report runs/smoothness
#
# If a task reaches its time limit, submit the array again: each part resumes.

#SBATCH --array=0-7
#SBATCH --cpus-per-task=4
#SBATCH --mem=4G
#SBATCH --time=01:00:00

exec ratecli run examples/smoothness.yaml --out runs/smoothness --shard "$SLURM_ARRAY_TASK_ID/8"
