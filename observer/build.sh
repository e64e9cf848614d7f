#!/usr/bin/env bash
# Builds the index observer's jar, as bin/hshift-observer.jar or under the name
# given. `make observer` sets up the JDK and HBase's jars and runs this.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
jar=${1:-$root/bin/hshift-observer.jar}
jdk=$root/.cache/jdk/bin
classes=$(mktemp -d)
trap 'rm -rf "$classes"' EXIT

"$jdk/javac" -J-XX:TieredStopAtLevel=1 --release 8 -proc:none -cp "$root/.cache/jars/*" -d "$classes" \
  "$root"/observer/src/hshift/observer/*.java
mkdir -p "$(dirname "$jar")"
# With a fixed date the same source gives the same bytes, by which `index attach` names the jar.
"$jdk/jar" --create --file "$jar" --date 2000-01-01T00:00:00Z -C "$classes" .
