#!/usr/bin/env bash
# Usage: bundle.sh DIST LIBRARIES
# Puts what build.sh left in LIBRARIES, for any number of platforms, into one jar and one npm tarball in DIST.
set -euo pipefail
mkdir -p "$1"
dist=$(cd "$1" && pwd)
libraries=$(cd "$2" && pwd)
cd "$(dirname "$0")/../.."
# A package of another version has another name, so copying it fails.
version=$(.github/release/version.sh)

mvn --batch-mode --quiet --file bindings/java -Dprebuilt="$libraries/java" -Dmaven.test.skip clean package
cp bindings/java/target/vbash-"$version"{,-javadoc}.jar "$dist"

cd bindings/node
VBASH_ADDONS=$libraries/node npm pack
cp "vbash-$version.tgz" "$dist"
