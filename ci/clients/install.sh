#!/usr/bin/env bash
# Installs Node and the clients that package.json pins into a folder, for tests/clients. No package's script is run.
set -euo pipefail

mkdir -p "${1:?Name the folder to install into.}/npm"
prefix="$(cd "$1" && pwd)"

if [ ! -x "$prefix/node/bin/node" ]; then
  if ! command -v micromamba >/dev/null; then
    echo "Install micromamba, which is needed to fetch Node." >&2
    exit 1
  fi
  micromamba create --quiet --yes --prefix "$prefix/node" --channel conda-forge nodejs=22
fi
cp "$(dirname "$0")/package.json" "$prefix/npm/"
PATH="$prefix/node/bin:$PATH" npm install --prefix "$prefix/npm" --ignore-scripts --no-package-lock --no-audit --no-fund
