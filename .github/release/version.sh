#!/usr/bin/env bash
# Prints the workspace's version.
set -euo pipefail
sed -n 's/^version = "\(.*\)".*/\1/p' "$(dirname "$0")/../../Cargo.toml"
