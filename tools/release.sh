#!/bin/bash
# Makes what users download, on Debian for x86-64, and tries each program before it is packed.
# Usage: tools/release.sh DIR [TARGET...], where a target is x86_64 (with the .deb), aarch64 or windows; by default all.
set -euo pipefail
source "$(dirname "$0")/setup.sh"

mkdir -p "${1:?Usage: tools/release.sh DIR [x86_64 | aarch64 | windows]...}"
downloads=$(realpath "$1")
targets=("${@:2}")
((${#targets[@]})) || targets=(x86_64 aarch64 windows)
version=$(grep -oP '^project\(gpuowl VERSION \K\S+' "$root/CMakeLists.txt")
gcc=15 fmt=12
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

fail() { echo "$*" >&2 && exit 1; }

# gather FOLDER PROGRAM STRIP: the program with its manual, and the notices of the libraries that are linked into it.
gather() {
  local library
  mkdir -p "$1/licenses"
  cp -r "$2" "$root"/{README.md,LICENSE,worktodo.txt.example,docs} "$1"
  "$3" "$1/${2##*/}"
  for library in libb2-dev libfmt-dev libgmp-dev libprimesieve-dev libutfcpp-dev nettle-dev nlohmann-json3-dev \
    opencl-clhpp-headers zlib1g-dev; do
    cp "/usr/share/doc/$library/copyright" "$1/licenses/${library%-dev}.txt"
  done
}

# try COMMAND...: a test with a proof and its verification, on the CPU, which uses GMP, the hashes and the files.
try() {
  local folder
  folder=$(mktemp -d -p .)
  "$@" -dir "$folder" -fft gmp -prp 9697 -proof 3 >"$folder.log" || fail "$(cat "$folder.log")"
  grep -q '"res64":"797e6d157dfd5794"' "$folder/results.txt" || fail "$* got a wrong residue."
  "$@" -fft gmp -verify "$folder"/proof/* >"$folder.log" || fail "$(cat "$folder.log")"
}

release_linux() {
  local name=gpuowl-$version-linux-$1 built=$root/build-linux/$1/gcc-$gcc tools=$root/build-linux/$1/gcc-$gcc-fmt-$fmt
  local glibc=$tools/$1-conda-linux-gnu/sysroot
  "$root/tools/build-linux.sh" "$1" $gcc $fmt -DCMAKE_BUILD_TYPE=Release -DGPUOWL_WERROR=OFF
  gather "$name" "$built/gpuowl" "$tools/bin/$1-conda-linux-gnu-strip"
  cp "$root/tools/package/Dockerfile" "$name"
  if readelf --dynamic "$name/gpuowl" | grep -E 'NEEDED|PATH' | grep -vE '\[(ld-linux.*|lib(c|m|dl|rt|pthread)\.so\..)\]'; then
    fail "$name needs more than the C library."
  fi
  # With glibc 2.28 itself.
  if [[ $1 == aarch64 ]]; then
    install_packages qemu-user
    try qemu-aarch64 -L "$glibc" "$name/gpuowl"
  else
    try "$glibc/lib64/ld-linux-x86-64.so.2" --library-path "$glibc/lib64" "$name/gpuowl"
    cpack -G DEB --config "$built/CPackConfig.cmake" -D CPACK_DEBIAN_PACKAGE_SHLIBDEPS=OFF \
      -D 'CPACK_DEBIAN_PACKAGE_DEPENDS=libc6 (>= 2.28)' \
      -D "CPACK_INSTALLED_DIRECTORIES=$PWD/$name/licenses;usr/share/doc/gpuowl/licenses" >&2
    mv ./*.deb "$downloads"
  fi
  tar --create --gzip --owner=0 --group=0 --file "$downloads/$name.tar.gz" "$name"
}

release_windows() {
  local name=gpuowl-$version-windows-x86_64
  "$root/tools/build-windows.sh"
  install_packages wine wine64 zip
  gather "$name" "$root/build-windows/gpuowl.exe" x86_64-w64-mingw32-strip
  try env WINEDEBUG=-all "WINEPREFIX=$root/build-windows/wine" wine "$name/gpuowl.exe"
  zip --quiet --recurse-paths "$name.zip" "$name"
  mv "$name.zip" "$downloads"
}

install_build_packages
for target in "${targets[@]}"; do
  case $target in
    x86_64 | aarch64) release_linux "$target" ;;
    windows) release_windows ;;
    *) fail "A target is x86_64, aarch64 or windows, not $target." ;;
  esac
done
cd "$downloads"
sha256sum gpuowl[-_]"$version"[-_]* | tee SHA256SUMS
