#!/bin/sh
# Prints the bin directory of a release of Node, such as 24 or 22.5.0.
# Fetches it from conda-forge unless it is on the PATH.
set -eu
release=${1:?Usage: scripts/node-release.sh RELEASE}
prefix=$(cd "$(dirname "$0")/.." && pwd)/.cache/node/$release

if [ ! -e "$prefix/.complete" ]; then
  case $(node --version 2>/dev/null) in
    "v$release" | "v$release".*) dirname "$(command -v node)" && exit ;;
  esac
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "nodejs=$release" >&2
  touch "$prefix/.complete"
fi
echo "$prefix/bin"
