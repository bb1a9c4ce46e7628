#!/bin/bash
# Builds a gpuowl that needs only glibc 2.28, on Debian for x86-64. It ends up in build-linux/CPU/gcc-GCC/.
# Usage: tools/build-linux.sh CPU GCC FMT [CMAKE_OPTION...], as in `tools/build-linux.sh aarch64 15 12`.
# That major version of GCC and of fmt comes from conda-forge, with glibc 2.28 and the headers of Linux 4.18. The other
# libraries are Debian 12's archives; those of Debian 13 need a newer glibc.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

cpu=${1:?} gcc=${2:?} fmt=${3:?}
case $cpu in
  x86_64) debian=amd64 conda=linux-64 cross=() ;;
  aarch64) debian=arm64 conda=linux-aarch64 cross=(-DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64) ;;
  *) echo "The CPU is x86_64 or aarch64, not $cpu." >&2 && exit 2 ;;
esac
out=$root/build-linux/$cpu
libraries=$out/libraries
tools=$out/gcc-$gcc-fmt-$fmt
host=$cpu-conda-linux-gnu
PATH=$PATH:$tools/bin

install_packages cmake make
[[ -x $tools/bin/$host-g++ ]] || micromamba create --yes --quiet --prefix "$tools" --channel conda-forge \
  "gxx_impl_$conda=$gcc" "sysroot_$conda=2.28" "fmt=$fmt"
# That compiler would have its programs look for libraries in its own folder.
find "$tools/lib/gcc" -name specs -exec sed -i 's/-rpath [^ }]*//' {} +
unpack_packages "$libraries" "s/\btrixie/bookworm/g; s/^deb /&[arch=$debian] /; s/^Types:.*/&\nArchitectures: $debian/" \
  -o "APT::Architecture=$debian" libb2-dev libgmp-dev libprimesieve-dev{,-common} libutfcpp-dev nettle-dev \
  nlohmann-json3-dev opencl-c-headers opencl-clhpp-headers zlib1g-dev

# Debian's primesieve reads a flag of glibc 2.32, by which a program with one thread may skip atomics. Zero is always safe.
flag=$libraries/single_threaded.o
"$host-g++" -x c -c -fvisibility=hidden -o "$flag" - <<<'char __libc_single_threaded = 0;'

build "$out/gcc-$gcc" all "${cross[@]}" "-DCMAKE_CXX_COMPILER=$tools/bin/$host-g++" \
  "-DCMAKE_PREFIX_PATH=$libraries/usr;$tools" "-DCMAKE_LIBRARY_ARCHITECTURE=$cpu-linux-gnu" -DGPUOWL_OWN_LOADER=ON \
  "-DCMAKE_CXX_STANDARD_LIBRARIES=$flag" \
  "-DCMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES=$libraries/usr/include;$libraries/usr/include/$cpu-linux-gnu" "${@:4}"
