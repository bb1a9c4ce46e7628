#!/bin/bash
# Cross-builds gpuowl.exe and tests it under Wine. Arguments go to Python's unittest, as in `-k ctrl_c`.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

install_packages googletest pocl-opencl-icd python3 wine wine64
"$root/tools/build-windows.sh" -DGPUOWL_TESTS=ON
build "$root/build-windows" windows_tests

export LC_ALL=C.UTF-8 WINEDEBUG=-all WINEPREFIX=$root/build-windows/wine
wineboot --init
wine reg add 'HKCU\Software\Wine\Drivers' /v Graphics /d null /f  # windows without a display
wine reg add 'HKCU\Software\Wine\WineDbg' /v ShowCrashDialog /t REG_DWORD /d 0 /f
wineserver --wait
wine "$root/build-windows/stand_in/cuda_tests.exe" --gtest_brief=1
python3 "$root/tests/windows/wine_test.py" "$@"
