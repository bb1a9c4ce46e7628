#!/usr/bin/env bash
# Measures how many bits per word each arithmetic holds, for the table in src/plan/arithmetic.cpp.
# Usage: tools/limits.sh GPUOWL TYPE:WORDS:BITS...     as in: tools/limits.sh build/gpuowl fp64:4194304:18.2
#
# Each item is benchmarked at BITS per word, which should be a little under the limit. Round-off is normally distributed
# and grows fourfold with each bit, so the worst of the sample gives its deviation. The limit is where one whole test in
# a hundred would meet a round-off of 0.45, at which a run goes back to its last good state; results go wrong at 0.5.
set -euo pipefail

gpuowl=$1
shift
printf '%-14s %10s %7s %9s %7s\n' type words bits round-off limit
for item in "$@"; do
  IFS=: read -r type words bits <<<"$item"
  exponent=$(awk -v n="$words" -v b="$bits" 'BEGIN { printf "%.0f", n * b }')
  until [[ $(factor "$exponent") == "$exponent: $exponent" ]]; do exponent=$((exponent - 1)); done
  "$gpuowl" -bench "$exponent" -fft "$type:$words" | awk -v type="$type" -v p="$exponent" '
    function deviations(samples) { return sqrt(2 * log(samples) - log(3.14159 * log(samples))) }
    $3 == p && $7 + 0 > 0 {
      watched = $4 * (1 + 83000 / $6)  # -bench watches every word for a twelfth of a second
      printf "%-14s %10d %7.2f %9.4f %7.2f\n", type, $4, $5, $7,
        $5 + log(0.45 / $7 * deviations(watched) / deviations($4 * p * 100)) / log(4)
      measured = 1
    }
    END { if (!measured) { print type ": no round-off at exponent " p; exit 1 } }'
done
