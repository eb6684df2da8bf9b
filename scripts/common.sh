# Shared by the scripts. Source it; do not run it.
# shellcheck shell=bash disable=SC2034 # The scripts use what this sets.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
  echo "$(basename "$0"): error: $*" >&2
  exit 1
}

# Installs those of the given Debian packages that are missing, or names them. Scripts take turns at it.
need_packages() {
  local package missing=() sudo=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  echo "Installing ${missing[*]}" >&2
  {
    flock 9 && "${sudo[@]}" apt-get update &&
      "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install --yes --no-install-recommends "${missing[@]}"
  } >&2 9<"$root/scripts/common.sh" || fail "install these Debian packages, then try again: ${missing[*]}"
}

# Debian 12's own rustc is too old, but its rustc-web is not.
need_compilers() {
  command -v c++ >/dev/null || need_packages g++
  command -v cmake >/dev/null || need_packages cmake
  command -v ninja >/dev/null || need_packages ninja-build
  command -v cargo >/dev/null || need_packages ca-certificates cargo-web rustc-web
}

# Sets LLVM_CONFIG and major from a major or a path to llvm-config. The default is the newest.
choose_llvm() {
  local choice=${1:-} candidate headers
  for candidate in {22..14}; do
    if [[ -z $choice ]] && command -v "llvm-config-$candidate" >/dev/null; then
      choice=$candidate
    fi
  done
  choice=${choice:-$(command -v llvm-config || echo 22)}
  if [[ $choice =~ ^[0-9]+$ ]]; then
    ((choice >= 14 && choice <= 22)) || fail "LLVM $choice is not supported: choose 14 to 22"
    headers=$("llvm-config-$choice" --includedir 2>/dev/null) || true
    [[ -e $headers/llvm/Pass.h && -e $headers/clang/Lex/Pragma.h ]] ||
      need_packages "llvm-$choice-dev" "libclang-$choice-dev"
    choice=llvm-config-$choice
  fi
  LLVM_CONFIG=$(command -v "$choice") || fail "'$choice' is neither a major nor an llvm-config"
  LLVM_CONFIG=$(realpath --no-symlinks "$LLVM_CONFIG")
  major=$("$LLVM_CONFIG" --version | cut -d. -f1)
  export LLVM_CONFIG
}
