#!/usr/bin/env bash
# Runs the seeded tests with one seed after another, and stops at the first that fails.
#
#     tests/fuzz.sh parsers|calls MINUTES [BUILD [DEVICE]]
#
# BUILD is best one with sanitizers, such as build/sanitize-address from `make sanitize`.
set -euo pipefail
cd "$(dirname "$0")/.."
kind=${1:-} minutes=${2:-10} programs=${3:-build/main}/tests/c device=${4:-cpu}

case $kind in
parsers)
    jobs=("$programs/test_parsers cpu" "$programs/test_timepix cpu"
          ".venv/bin/pytest -q tests/python/test_fuzz.py")
    ;;
calls)
    jobs=()
    for suite in cells compaction components dbscan event_loop faults scan search space tracks; do
        jobs+=("$programs/test_$suite $device")
    done
    ;;
*) sed -n 's/^#  *\(tests\)/usage: \1/p' "$0" >&2 && exit 2 ;;
esac

first=${SHOAL_TEST_SEED:-$(date +%s)}
for ((runs = 0; SECONDS < 60 * minutes; runs++)); do
    job=${jobs[runs % ${#jobs[@]}]} seed=$((first + runs))
    if ! output=$(SHOAL_TEST_SEED=$seed $job 2>&1); then
        printf '%s\n\nTo repeat it: SHOAL_TEST_SEED=%s %s\n' "$output" "$seed" "$job"
        exit 1
    fi
done
echo "$runs runs passed, from the seed $first."
