# Builds and checks a wheel for each platform, and the sdist. A version tag also drafts a release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95.0"

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal

      - name: Build for glibc 2.17
        if: runner.os == 'Linux'
        run: make wheel
      - name: Build
        if: runner.os != 'Linux'
        run: pipx run maturin build --release --out dist
      - name: Check the wheel
        if: runner.os != 'Windows'
        run: python .ci/check_install.py dist/*.whl --tests tests/model tests/fit
      - name: Check the wheel, without the tests that fork or send signals
        if: runner.os == 'Windows'
        run: python .ci/check_install.py dist/*.whl --tests tests/model/test_inference.py tests/model/test_semi_markov.py

      - name: Check old processors and dependencies, the sdist and the git URL
        if: matrix.runner == 'ubuntu-24.04'
        run: |
          sudo apt-get update
          sudo apt-get install --yes qemu-user
          make installs

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.runner }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag is the version
        run: test -f "dist/genohmm-${GITHUB_REF_NAME#v}.tar.gz"
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
