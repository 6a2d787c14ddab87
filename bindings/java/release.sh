#!/usr/bin/env bash
# Cross-builds the native library for five platforms, and puts them all in target/vbash-VERSION.jar.
# It needs `pip install cargo-zigbuild ziglang`, and `rustup target add` for each target below.
# The target's standard library must be of Rust 1.95 or later. With WITHOUT_PYTHON=1, 1.94 will do.
set -euo pipefail
cd "$(dirname "$0")"
target=${CARGO_TARGET_DIR:-$PWD/../../target}
prebuilt=$target/java-natives

features=git,http,python
[[ -z ${WITHOUT_PYTHON-} ]] || features=git,http

rm -rf "$prebuilt"
# The suffix names the oldest glibc to run on.
while read -r platform triple file; do
  flags=(--)
  [[ $platform != windows-* ]] || flags+=(-Clink-arg="$PWD/jni/exports.def")
  cargo-zigbuild rustc --locked --release --package vbash-jni --target "$triple" \
    --no-default-features --features "$features" "${flags[@]}"
  mkdir -p "$prebuilt/$platform"
  cp "$target/${triple%%.*}/release/$file" "$prebuilt/$platform"
done << 'PLATFORMS'
linux-x86_64 x86_64-unknown-linux-gnu.2.17 libvbash_jni.so
linux-aarch64 aarch64-unknown-linux-gnu.2.17 libvbash_jni.so
macos-x86_64 x86_64-apple-darwin libvbash_jni.dylib
macos-aarch64 aarch64-apple-darwin libvbash_jni.dylib
windows-x86_64 x86_64-pc-windows-gnu vbash_jni.dll
PLATFORMS
mvn --batch-mode -Dprebuilt="$prebuilt" clean package
