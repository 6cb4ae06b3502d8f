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

# Those that the build and the tests need. The CUDA toolkit is optional, and never installed.
install_dependencies() {
  install_packages g++ cmake ninja-build ccache libhwy-dev libboost-dev libboost-context-dev \
    libeigen3-dev libcli11-dev nlohmann-json3-dev libfmt-dev libbenchmark-dev libgtest-dev \
    libgmock-dev librapidcheck-dev libdlpack-dev libsqlite3-dev libpugixml-dev \
    libkainjow-mustache-dev libjs-chart.js
}

# For the optional peer. bench/peers/CMakeLists.txt looks for it here.
install_onednn() {
  [[ ! -e build/onednn/lib/libdnnl.so ]] || return 0
  if ! command -v micromamba >/dev/null; then
    echo "oneDNN comes from conda-forge, which needs micromamba." >&2
    return 2
  fi
  micromamba create -y -q -p "$PWD/build/onednn" -c conda-forge 'onednn=3.*=omp*'
}
