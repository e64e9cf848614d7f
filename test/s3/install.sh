#!/usr/bin/env bash
# Gives the tests a real S3 server: SeaweedFS, at .cache/seaweedfs/bin/weed.
set -euo pipefail
cd "$(dirname "$0")/../.."
prefix=$PWD/.cache/seaweedfs

if [[ -x $prefix/bin/weed ]]; then
  exit 0
elif command -v micromamba >/dev/null; then
  micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge 'seaweedfs>=4.18'
elif weed=$(command -v weed); then
  mkdir -p "$prefix/bin"
  ln -sf "$weed" "$prefix/bin/weed"
else
  echo "The S3 tests need SeaweedFS 4.18 or later. Put its program, weed, on the PATH, or install" >&2
  echo "micromamba, which fetches it from conda-forge. Then run this again." >&2
  exit 1
fi
