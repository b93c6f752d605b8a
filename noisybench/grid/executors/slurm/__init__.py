"""Runs jobs on a Slurm cluster, through submitit."""
