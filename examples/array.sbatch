#!/bin/bash
# An example array: 12 tasks of 4 GPUs, for at most 6 hours each.
#SBATCH --job-name=ablations
#SBATCH --array=0-11%3
#SBATCH --gres=gpu:4
#SBATCH --time=6:00:00

srun python train.py --variant "$SLURM_ARRAY_TASK_ID"
