#!/usr/bin/env bash
# Usage: build.sh PLATFORM DIST LIBRARIES
# Builds this machine's CLI and wheel into DIST, and the libraries for bundle.sh into LIBRARIES.
set -euo pipefail
platform=$1
mkdir -p "$2" "$3/java/$platform" "$3/node"
dist=$(cd "$2" && pwd)
libraries=$(cd "$3" && pwd)
cd "$(dirname "$0")/../.."
built=${CARGO_TARGET_DIR:-target}/release

case $platform in
  linux-x86_64) node_platform=linux-x64 ;;
  linux-aarch64) node_platform=linux-arm64 ;;
  macos-x86_64) node_platform=darwin-x64 ;;
  macos-aarch64) node_platform=darwin-arm64 ;;
  windows-x86_64) node_platform=win32-x64 ;;
  *)
    echo "build.sh: unknown platform $platform" >&2
    exit 2
    ;;
esac
case $platform in
  linux-*) library=libNAME.so ;;
  macos-*) library=libNAME.dylib ;;
  windows-*)
    library=NAME.dll
    # Otherwise users would need Visual C++'s runtime.
    export RUSTFLAGS="${RUSTFLAGS-} -C target-feature=+crt-static"
    ;;
esac

cargo build --locked --release --package sandbox-cli --package vbash-jni --package vbash-napi
cp "$built/${library/NAME/vbash_jni}" "$libraries/java/$platform"
cp "$built/${library/NAME/vbash_napi}" "$libraries/node/vbash.$node_platform.node"

archive=$dist/sandbox-$(.github/release/version.sh)-$platform
if [[ $platform == windows-* ]]; then
  python -m zipfile --create "$archive.zip" LICENSE "$built/sandbox.exe"
else
  tar -czf "$archive.tar.gz" LICENSE -C "$built" sandbox
fi

cd bindings/python
maturin build --locked --release --out "$dist"
