#!/usr/bin/env bash
# Gives the test cluster what it needs: a JDK 17 at .cache/jdk and the jars of
# pom.xml in .cache/jars. A JDK or Maven that is missing comes from Debian's
# packages, or else from conda-forge.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=$PWD/.cache
PATH=$PATH:$cache/java/bin
mkdir -p "$cache"

find_jdk() {
  local javac
  for javac in "$(command -v javac)" "$cache"/java/bin/javac /usr/lib/jvm/*/bin/javac; do
    if [[ $("$javac" -version 2>&1) == *"javac 17"* ]]; then
      dirname "$(dirname "$(realpath "$javac")")"
      return
    fi
  done
  return 1
}

from_debian() {
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  command -v apt-get >/dev/null &&
    "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" apt-get install -qq --no-install-recommends openjdk-17-jdk-headless maven
}

from_conda_forge() {
  command -v micromamba >/dev/null &&
    rm -rf "$cache/java" &&
    micromamba create --yes --prefix "$cache/java" --channel conda-forge openjdk=17 maven
}

if ! find_jdk >/dev/null || ! command -v mvn >/dev/null; then
  echo "Installing a JDK 17 and Maven"
  # Debian's JDK comes first because it trusts the system's certificates, as proxies need.
  if ! from_debian && ! from_conda_forge; then
    echo "The tests need a JDK 17 and Maven. Install them, or micromamba, and run this again." >&2
    exit 1
  fi
fi
jdk=$(find_jdk)
ln -sfn "$jdk" "$cache/jdk"

# The copy of the pom marks the jars as whole and current.
if ! cmp -s test/cluster/pom.xml "$cache/jars.xml"; then
  echo "Fetching the jars of HBase and Hadoop (170 MB)"
  rm -rf "$cache/jars" "$cache/jars.xml"
  JAVA_HOME=$jdk mvn --quiet --batch-mode --file test/cluster/pom.xml \
    dependency:copy-dependencies -DoutputDirectory="$cache/jars"
  cp test/cluster/pom.xml "$cache/jars.xml"
fi
