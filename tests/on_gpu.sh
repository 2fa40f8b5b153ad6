#!/usr/bin/env bash
# `make test-gpu`: the suite on CUDA, then under compute-sanitizer. Without a GPU it fails.
set -euo pipefail
build=$1
export PYTHONPATH="$2${PYTHONPATH:+:$PYTHONPATH}" SHOAL_BUILD_DIR=$build

if "$PYTHON" -m shoal info | grep '^GPUs: *none'; then
    echo "make test-gpu needs a GPU." >&2
    exit 1
fi
ctest --test-dir "$build" -j 8 -L cuda --output-on-failure
"$PYTHON" -m pytest -q

# The sanitizer slows every launch, so it gets a sample of the random cases. The context suite is
# left out, because it forks.
export SHOAL_TEST_STRIDE=11
runs=()
for tool in memcheck racecheck; do
    for program in "$build"/tests/c/test_*; do
        [[ $program == *test_context ]] && continue
        compute-sanitizer --tool "$tool" --error-exitcode 1 "$program" cuda \
            | sed "s|^|$tool ${program##*/}: |" &
        runs+=($!)
    done
done
for run in "${runs[@]}"; do
    wait "$run"
done
