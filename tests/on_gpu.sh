#!/usr/bin/env bash
# `make test-gpu`: the suite on CUDA, then under compute-sanitizer. Without a GPU it fails.
set -euo pipefail
build=$1
export PYTHONPATH="$(realpath "$2")${PYTHONPATH:+:$PYTHONPATH}" SHOAL_BUILD_DIR=$build

if "$PYTHON" -m shoal info | grep '^GPUs: *none'; then
    echo "make test-gpu needs a GPU." >&2
    exit 1
fi
ctest --test-dir "$build" -j 8 -L cuda --output-on-failure
"$PYTHON" -m pytest -q

# The sanitizer slows every launch, so it gets a sample of the random cases. It cannot follow the
# context suite's fork, and racecheck would spend minutes on the suites with millions of items.
# It would also flag the cell tiles, whose union-find shortens paths by a race that is meant.
declare -A strides=([parts]=47) # each of its cases has many parts
runs=()
for job in memcheck:{allocators,arrays,cells,compaction,components,dbscan,dbscan_bulk,dbscan_hard,event_loop,faults,hdbscan,nearest,overlap,parts,scan,search,space,stream,summary,tracks} \
    {init,sync}check:{arrays,cells,compaction,components,dbscan,dbscan_bulk,hdbscan,nearest,scan,search,space,stream,summary,tracks} \
    racecheck:{arrays,compaction,dbscan,dbscan_bulk,scan}; do
    suite=${job#*:}
    SHOAL_TEST_STRIDE=${strides[$suite]:-11} \
        compute-sanitizer --tool "${job%:*}" --error-exitcode 1 "$build/tests/c/test_$suite" cuda \
        | sed "s/^/$job: /" &
    runs+=($!)
done
for run in "${runs[@]}"; do
    wait "$run"
done
