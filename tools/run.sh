#!/bin/bash
# Installs what is missing, builds build/gpuowl and runs it with the given flags.
# With no flags and no work file in the current folder, it runs worktodo.txt.example in demo/.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_build_packages
# Every OpenCL driver registers itself in this folder. PoCL runs the kernels on the CPU.
compgen -G '/etc/OpenCL/vendors/*.icd' >/dev/null || install_packages pocl-opencl-icd
build "$root/build" gpuowl

if (($# == 0)) && [[ ! -e worktodo.txt && ! -e worktodo-0.txt ]]; then
  mkdir -p "$root/demo"
  cp "$root/worktodo.txt.example" "$root/demo/worktodo.txt"
  set -- -dir "$root/demo"
fi
exec "$root/build/gpuowl" "$@"
