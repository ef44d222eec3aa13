#!/bin/sh
# Prints the bin directory of a major release of Node. Fetches it from conda-forge unless it is on the PATH.
set -eu
major=${1:?Usage: scripts/node-release.sh MAJOR}
prefix=$(cd "$(dirname "$0")/.." && pwd)/.cache/node/$major

if [ ! -e "$prefix/.complete" ]; then
  case $(node --version 2>/dev/null) in
    "v$major".*) dirname "$(command -v node)" && exit ;;
  esac
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "nodejs=$major" >&2
  touch "$prefix/.complete"
fi
echo "$prefix/bin"
