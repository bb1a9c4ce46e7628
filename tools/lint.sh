#!/bin/bash
# Checks the format and lint of the given files, or of all.
set -euo pipefail
source "$(dirname "$0")/setup.sh"
cd "$root"

install_build_packages
install_packages clang-format clang-tidy libgtest-dev mypy shellcheck
install_from_conda ruff ruff

# clang-tidy cannot read the precompiled headers of another compiler. It takes the whole tree as the build does, a folder
# at a time, which is three times as quick. Given files it takes alone, which also finds an include that one lacks.
whole=$(($# == 0))
cmake -S . -B build/lint --log-level=WARNING -DGPUOWL_TESTS=ON -DGPUOWL_SHARED_FMT=ON \
  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON "-DCMAKE_UNITY_BUILD=$whole"

mapfile -t files < <(git ls-files --cached --others --exclude-standard -- "$@")
failed=()

# check PATTERN COMMAND...: gives the files that match to `xargs COMMAND...`.
check() {
  local file TIMEFORMAT="%0U s in ${*:2}"
  time for file in "${files[@]}"; do
    if [[ $file =~ $1 ]]; then echo "$file"; fi
  done | xargs --no-run-if-empty "${@:2}" || failed+=("${*:2}")
}

check '\.(cpp|h|cl)$' clang-format --dry-run --Werror
check '\.sh$|^\.ci/run$' shellcheck --external-sources --source-path=SCRIPTDIR
check '\.py$' ruff check --quiet --no-cache
check '\.py$' ruff format --quiet --no-cache --diff
check '^tools/.*\.py$' mypy --strict --cache-dir=build/mypy
if ((whole)); then
  mapfile -t files < <(grep -oP '"file": "\K[^"]*' build/lint/compile_commands.json | grep -v /kernel_files.cpp)
fi
check '\.(cpp|cxx)$' --max-args=1 --max-procs="$(nproc)" clang-tidy -p build/lint --quiet --extra-arg=-fno-caret-diagnostics

if ((${#failed[@]})); then
  printf 'Failed: %s\n' "${failed[@]}" >&2
  exit 1
fi
