name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  all:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - name: Allow user namespaces
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      # .ci/run takes some of its tools from conda-forge.
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .ci/run
      - name: Lint without Python, and with nothing else
        run: |
          cargo clippy --locked --no-default-features --package sandbox-cli --package vbash-jni -- -D warnings
          cargo clippy --locked --no-default-features --package vbash --features python -- -D warnings

  cli:
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.95
      - run: cargo build --locked --package sandbox-cli
      - name: Run a virtual command
        shell: bash
        run: |
          printed=$(target/debug/sandbox run -c 'seq 100 | sort -rn | head -n 1')
          test "$printed" = 100

  without-python:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: rustup default 1.94
      - run: cargo check --locked --package sandbox --package vbash
      - run: cargo check --locked --no-default-features --package sandbox-cli --package vbash-jni

  java:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, windows-2025]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-java@v4
        with:
          distribution: temurin
          java-version: 17
      - run: rustup default 1.95
      - run: mvn --batch-mode --file bindings/java install
      - run: mvn --batch-mode --file bindings/java/demo
