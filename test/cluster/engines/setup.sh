#!/usr/bin/env bash
# Gives the tests real engines: the jars of pom.xml in .cache/engines/jars, for
# YARN, and Spark at .cache/engines/python/pyspark. Run ../setup.sh first.
set -euo pipefail
cd "$(dirname "$0")/../../.."
cache=$PWD/.cache
engines=$cache/engines
spark=pyspark==3.5.7
PATH=$PATH:$cache/java/bin
mkdir -p "$engines"

# The copy of the pom marks the jars as whole and current.
if ! cmp -s test/cluster/engines/pom.xml "$engines/jars.xml"; then
  echo "Fetching the jars of Hadoop Streaming"
  rm -rf "$engines/jars" "$engines/jars.xml"
  JAVA_HOME=$cache/jdk mvn --quiet --batch-mode --file test/cluster/engines/pom.xml \
    dependency:copy-dependencies -DexcludeTransitive -DoutputDirectory="$engines/jars"
  cp test/cluster/engines/pom.xml "$engines/jars.xml"
fi

if [[ ! -e $engines/$spark ]]; then
  if ! python3 -m pip --version >/dev/null; then
    echo "The Spark tests need Python 3 with pip. Install them and run this again." >&2
    exit 1
  fi
  echo "Fetching Spark (320 MB)"
  rm -rf "$engines"/python "$engines"/pyspark==*
  python3 -m pip install --quiet --use-pep517 --no-compile --no-deps --target "$engines/python" "$spark"
  touch "$engines/$spark"
fi
