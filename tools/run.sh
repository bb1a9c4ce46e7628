#!/bin/bash
# Installs what is missing, builds build/gpuowl and runs it with the given flags.
# With no flags and no work file in the current folder, it runs worktodo.txt.example in demo/.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_build_packages
build "$root/build" gpuowl
# The help ends with the devices. PoCL runs the kernels on the CPU, and gpuowl warns if that leaves a GPU idle.
[[ $("$root/build/gpuowl" -h) == *', driver '* ]] || install_packages pocl-opencl-icd

if (($# == 0)) && [[ ! -e worktodo.txt && ! -e worktodo-0.txt ]]; then
  mkdir -p "$root/demo"
  cp "$root/worktodo.txt.example" "$root/demo/worktodo.txt"
  set -- -dir "$root/demo"
fi
exec "$root/build/gpuowl" "$@"
