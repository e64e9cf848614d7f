#!/usr/bin/env bash
# Gives the tests a real Solr: the jars of pom.xml, in .cache/solr/jars. Run
# ../cluster/setup.sh first, which provides Java and Maven.
set -euo pipefail
cd "$(dirname "$0")/../.."
cache=$PWD/.cache/solr
PATH=$PATH:$PWD/.cache/java/bin
mkdir -p "$cache"

# The copy of the pom marks the jars as whole and current.
if ! cmp -s test/solr/pom.xml "$cache/jars.xml"; then
  echo "Fetching the jars of Solr"
  rm -rf "$cache/jars" "$cache/jars.xml"
  JAVA_HOME=$PWD/.cache/jdk mvn --quiet --batch-mode --file test/solr/pom.xml \
    dependency:copy-dependencies -DoutputDirectory="$cache/jars"
  cp test/solr/pom.xml "$cache/jars.xml"
fi
