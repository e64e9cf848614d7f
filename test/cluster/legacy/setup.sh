#!/usr/bin/env bash
# Gives the tests HBase 1.4: a Java 8 from conda-forge and the jars of pom.xml,
# in .cache/legacy. Run ../setup.sh first, which provides Maven.
set -euo pipefail
cd "$(dirname "$0")/../../.."
cache=$PWD/.cache/legacy
PATH=$PATH:$PWD/.cache/java/bin
mkdir -p "$cache"

if [[ ! -x $cache/java/bin/java ]]; then
  echo "Installing Java 8"
  rm -rf "$cache/java"
  micromamba create --quiet --yes --prefix "$cache/java" --channel conda-forge openjdk=8
fi

# The copy of the pom marks the jars as whole and current.
if ! cmp -s test/cluster/legacy/pom.xml "$cache/jars.xml"; then
  echo "Fetching the jars of HBase 1.4"
  rm -rf "$cache/jars" "$cache/jars.xml"
  JAVA_HOME=$PWD/.cache/jdk mvn --quiet --batch-mode --file test/cluster/legacy/pom.xml \
    dependency:copy-dependencies -DoutputDirectory="$cache/jars"
  cp test/cluster/legacy/pom.xml "$cache/jars.xml"
fi
