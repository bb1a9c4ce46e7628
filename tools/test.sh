#!/bin/bash
# Installs what is missing, builds everything and runs the tests. Arguments go to ctest, as in `tools/test.sh -R Prp`.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_build_packages
install_packages libgtest-dev pocl-opencl-icd python3 python3-matplotlib
install_packages oclgrind || echo "Going on without Oclgrind, which Debian 13 lacks. Its tests are skipped." >&2
build "$root/build" all -DGPUOWL_TESTS=ON "-DGPUOWL_WERROR=${GPUOWL_WERROR:-OFF}"
ctest --test-dir "$root/build" --parallel "${CTEST_PARALLEL_LEVEL:-$(nproc)}" --output-on-failure --no-tests=error "$@"
