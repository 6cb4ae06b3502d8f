# shellcheck shell=bash

# Installs those of the named Debian packages that are missing, and says which.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Going on as if these Debian packages were installed: $*" >&2
    echo "If any is missing, \"Without apt or root\" in docs/install.md gets them from conda-forge." >&2
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    if [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]} > 0)) || return 0

  echo "Installing: ${missing[*]}"
  if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
      echo "That needs root. Ask for: apt-get install ${missing[*]}" >&2
      return 2
    fi
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

libraries=(libhwy-dev libboost-dev libboost-context-dev libeigen3-dev libcli11-dev nlohmann-json3-dev
  libfmt-dev libbenchmark-dev libgtest-dev libgmock-dev librapidcheck-dev libdlpack-dev libsqlite3-dev
  libpugixml-dev libkainjow-mustache-dev libjs-chart.js)

# Those that the build and the tests need. The CUDA toolkit is optional, and never installed.
install_dependencies() { install_packages g++ cmake ninja-build ccache "${libraries[@]}"; }

# Takes a new folder, then micromamba's arguments. It keeps an environment that is already there.
make_conda_environment() {
  [[ ! -d $1/conda-meta ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "This needs micromamba, to get from conda-forge: ${*:2}" >&2
    return 2
  fi
  micromamba create -y -q -p "$(realpath -m "$1")" -c conda-forge "${@:2}"
}

# The parts of the oldest CUDA toolkit that builds the project.
# shellcheck disable=SC2034
oldest_cuda=(cuda-{version,nvcc-tools,nvcc-impl,cudart-dev,cudart-static,cccl}"=12.2")

# Takes a folder and an architecture, then apt-get's arguments. It runs in that folder, as on a
# Debian 12 with nothing installed, so it needs no root and leaves this system as it is.
apt_get_in() (
  mkdir -p "$1"/{lists,archives}/partial
  cd "$1" || exit
  printf '%s http://deb.debian.org/debian bookworm main\n' deb deb-src >sources.list
  local apt=(apt-get -qq -o "APT::Architecture=$2" -o "APT::Architectures=$2" -o "APT::Sandbox::User=$(id -un)"
    -o "Dir::Etc::SourceList=$PWD/sources.list" -o Dir::Etc::SourceParts=/dev/null -o "Dir::Cache=$PWD"
    -o "Dir::State=$PWD" -o Dir::State::Status=/dev/null -o Debug::NoLocking=true)
  "${apt[@]}" update
  "${apt[@]}" "${@:3}"
)

# For the optional peer. bench/peers/CMakeLists.txt looks for it here.
install_onednn() { make_conda_environment build/onednn 'onednn=3.*=omp*'; }

# Takes a folder to build in, and one to replace with a wheel for Python 3.12 and later. Unlike those
# of make-wheels, it needs a glibc and a libstdc++ that are as new as this machine's.
make_native_wheel() {
  local python=$PWD/build/python3.12/bin
  install_dependencies
  make_conda_environment build/python3.12 python=3.12 pip patchelf
  export PIP_ROOT_USER_ACTION=ignore
  "$python/pip" install --quiet auditwheel scikit-build-core 'nanobind<4'
  rm -rf "$1/dist" "$2"
  CXX=${CXX:-c++} "$python/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir "$1/dist" . \
    -C{build-dir="$1",wheel.py-api=cp312} "${@:3}"
  PATH=$python:$PATH auditwheel repair --wheel-dir "$2" "$1"/dist/*.whl
}
