#!/bin/bash
# Cross-builds gpuowl.exe and tests it under Wine. Arguments go to Python's unittest, as in `-k ctrl_c`.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

"$root/tools/build-windows.sh"
install_packages pocl-opencl-icd python3 wine wine64
x86_64-w64-mingw32-g++-posix -Wall -Wextra -municode -static "$root/tests/windows/disturb.cpp" \
  -o "$root/build-windows/disturb.exe"

export LC_ALL=C.UTF-8 WINEDEBUG=-all WINEPREFIX=$root/build-windows/wine
wineboot --init
wine reg add 'HKCU\Software\Wine\Drivers' /v Graphics /d null /f  # windows without a display
wine reg add 'HKCU\Software\Wine\WineDbg' /v ShowCrashDialog /t REG_DWORD /d 0 /f
wineserver --wait
python3 "$root/tests/windows/wine_test.py" "$@"
