#!/bin/bash
# Cross-builds build-windows/gpuowl.exe with MinGW, on Debian. Arguments go to CMake.
# GMP, Nettle, libb2 and primesieve have no MinGW package, so the first run builds them from the distribution's sources,
# or from those that you have put in build-windows/sources/NAME.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

host=x86_64-w64-mingw32
out=$root/build-windows
prefix=$out/prefix
cross=(-DCMAKE_SYSTEM_NAME=Windows "-DCMAKE_C_COMPILER=$host-gcc-posix" "-DCMAKE_CXX_COMPILER=$host-g++-posix"
  "-DCMAKE_RC_COMPILER=$host-windres" "-DCMAKE_PREFIX_PATH=$prefix;/usr/$host" "-DCMAKE_INSTALL_PREFIX=$prefix")

configure() { ./configure --quiet --host=$host --prefix="$prefix" --libdir="$prefix/lib" --disable-shared "$@"; }

make_gmp() {
  autoreconf --install
  configure --enable-cxx --enable-fat CC=$host-gcc-posix CXX=$host-g++-posix CC_FOR_BUILD=gcc
  make --silent --jobs="$jobs" install
}

make_nettle() {
  configure --disable-public-key --disable-documentation --disable-assembler
  make --silent --jobs="$jobs" install-headers install-static
}

make_libb2() {
  autoreconf --install
  configure --disable-native --disable-fat --disable-openmp
  make --silent --jobs="$jobs" install
}

make_primesieve() {
  cmake -B build "${cross[@]}" -DBUILD_SHARED_LIBS=OFF -DBUILD_PRIMESIEVE=OFF -DWITH_MULTIARCH=OFF
  cmake --build build --target install --parallel "$jobs"
}

install_build_packages
install_packages g++-mingw-w64-x86-64-posix libz-mingw-w64-dev autoconf automake dpkg-dev libtool m4 pkgconf

for library in gmp nettle libb2 primesieve; do
  if [[ ! -e $prefix/$library.done ]]; then
    unpack_source "$out/sources" $library
    cd "$out/sources/$library"
    "make_$library"
    touch "$prefix/$library.done"
  fi
done

# Libraries that are only headers are the same on every system.
ln -sf /usr/include/{CL,fmt,nlohmann,utf8,utf8.h} "$prefix/include/"
# Debian's own description of fmt would put Linux's headers in the search path.
cat >"$prefix/fmt-config.cmake" <<END
add_library(fmt::fmt-header-only INTERFACE IMPORTED)
target_compile_definitions(fmt::fmt-header-only INTERFACE FMT_HEADER_ONLY)
END

# OpenCL.dll comes with the GPU's driver. It is loaded at the first call, so that gpuowl can say when it is missing.
{ echo EXPORTS; grep -oE '^cl[A-Z]\w+' /usr/include/CL/cl.h | sort -u; } >"$prefix/lib/OpenCL.def"
$host-dlltool --input-def "$prefix/lib/OpenCL.def" --dllname OpenCL.dll --output-delaylib "$prefix/lib/libOpenCL.a"

build "$out" gpuowl "${cross[@]}" "-DCMAKE_CXX_STANDARD_INCLUDE_DIRECTORIES=$prefix/include" \
  "-Dfmt_DIR=$prefix" "$@"
