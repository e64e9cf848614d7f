#!/usr/bin/env bash
# Gives the tests of --html a browser: Debian's Chromium, unless one is on the PATH.
set -euo pipefail

if command -v chromium >/dev/null; then
  exit 0
elif ! command -v apt-get >/dev/null; then
  echo "The tests of --html need Chromium. Put it on the PATH as chromium, and run this again." >&2
  exit 1
fi
echo "Installing Chromium"
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --no-install-recommends chromium fonts-dejavu-core
