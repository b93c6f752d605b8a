#!/usr/bin/env bash
# Times the speed suite at a commit and in the working tree, and fails if a benchmark's best CPU time
# has grown by more than the margin. Usage: compare.sh PYTHON COMMIT
set -euo pipefail

python=$(realpath --no-symlinks "$1")
commit=${2:?"name the commit to compare with, as in: make bench-compare BASE=main"}
margin=40%
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir "$scratch/base"
git archive "$commit" | tar -x -C "$scratch/base"

time_suite() {
    # PYTHONPATH comes before the editable install, so each side runs its own code.
    PYTHONPATH=$PWD:$PWD/plugins:$PWD/baselines "$python" -m pytest tests/speed -q --benchmark-only \
        --benchmark-timer=time.process_time --benchmark-warmup=on --benchmark-warmup-iterations=1 \
        --benchmark-columns=min,median,rounds --benchmark-sort=name --benchmark-storage="$scratch/times" "$@"
}

(cd "$scratch/base" && time_suite --benchmark-save=base --benchmark-quiet)
time_suite --benchmark-compare=0001 --benchmark-compare-fail=min:$margin
