# shellcheck shell=bash
# What the scripts beside this file share: installing Debian or Ubuntu packages, and building. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

# install_packages NAME...: installs those that are missing.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "No apt-get here; assuming that you have installed the equivalents of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null) =~ (^|$'\n')installed ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}" >&2
  "${as_root[@]}" apt-get update -qq >&2 || echo "Going on with the package lists that could be read." >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# install_from_conda PROGRAM PACKAGE: puts a program that Debian lacks on the PATH, from conda-forge.
install_from_conda() {
  PATH=$PATH:$root/build/$1/bin
  command -v "$1" >/dev/null || micromamba create --yes --quiet --prefix "$root/build/$1" --channel conda-forge "$2"
}

# private_apt FOLDER EDIT ARGUMENT...: runs apt-get in FOLDER, on Debian's sources as the sed script EDIT changes them.
# Its lists stay in FOLDER, so the system is left alone.
private_apt() (
  mkdir -p "$1/apt/lists/partial" && cd "$1" || exit
  for file in /etc/apt/sources.list /etc/apt/sources.list.d/debian.sources; do
    if [[ -f $file ]]; then sed -E "$2" "$file" >"apt/${file##*/}"; fi
  done
  apt=(apt-get -qq -o "Dir::Etc::SourceList=$PWD/apt/sources.list" -o "Dir::Etc::SourceParts=$PWD/apt"
    -o "Dir::State::Lists=$PWD/apt/lists" -o Dir::State::status=/dev/null -o Dir::Cache::pkgcache=
    -o Dir::Cache::srcpkgcache= -o APT::Sandbox::User=root)
  "${apt[@]}" update && "${apt[@]}" "${@:3}"
)

# unpack_packages FOLDER EDIT PACKAGE...: unpacks them in FOLDER, unless that has been done.
unpack_packages() {
  [[ ! -e $1/unpacked ]] || return 0
  private_apt "$1" "$2" download "${@:3}" || return
  local package
  for package in "$1"/*.deb; do dpkg --extract "$package" "$1" || return; done
  touch "$1/unpacked"
}

# unpack_non_free PACKAGE: unpacks a package of Debian's non-free section in build/PACKAGE.
unpack_non_free() { unpack_packages "$root/build/$1" 's/ main\b.*/ non-free/' "$1"; }

# unpack_source FOLDER NAME: unpacks that source package as FOLDER/NAME, unless something is there.
unpack_source() {
  [[ ! -d $1/$2 ]] || return 0
  private_apt "$1" 's/^deb /deb-src /; s/^Types:.*/Types: deb-src/' source "$2" && mv "$1/$2"-*/ "$1/$2"
}

install_build_packages() {
  install_packages g++ make cmake libb2-dev libfmt-dev libgmp-dev libprimesieve-dev libutfcpp-dev nettle-dev \
    nlohmann-json3-dev ocl-icd-opencl-dev opencl-clhpp-headers zlib1g-dev
}

# build FOLDER TARGET [CMAKE_OPTION...]
build() {
  cmake -S "$root" -B "$1" --log-level=WARNING "${@:3}" >&2
  cmake --build "$1" --target "$2" --parallel "$jobs" >&2
}
