#!/bin/bash
# Fuzzes the file readers under AddressSanitizer and UBSan: `tools/fuzz.sh [SECONDS [READER...]]`, by default each for
# ten minutes. The readers are the folders of tests/fuzz/seeds. Logs, inputs and findings stay in build/fuzz.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

seconds=${1:-600}
seeds=$root/tests/fuzz/seeds
folder=$root/build/fuzz
readers=("${@:2}")
((${#readers[@]})) || mapfile -t readers < <(ls "$seeds")

install_build_packages
install_packages clang libclang-rt-dev libgtest-dev
build "$folder" fuzz_readers -DGPUOWL_TESTS=ON -DCMAKE_CXX_COMPILER=clang++ -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_CXX_FLAGS="-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"

# The readers sync what they write, which is quick only in memory.
scratch=$(mktemp -d -p /dev/shm)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

status=0
for reader in "${readers[@]}"; do
  log=$folder/$reader.log
  mkdir -p "$folder/inputs/$reader"
  if FUZZ_READER=$reader "$folder/tests/fuzz_readers" -max_total_time="$seconds" -max_len=2048 -timeout=60 \
    -artifact_prefix="$folder/$reader-" "$folder/inputs/$reader" "$seeds/$reader" 2>"$log"; then
    echo "$reader: $(tail -n 1 "$log")"
  else
    echo "$reader: failed; see $log"
    status=1
  fi
done
exit "$status"
