# Builds and checks every platform's packages. For a tag such as v1.2.3, it also publishes them.
name: Release

on:
  push:
    tags: ["v[0-9]*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    uses: ./.github/workflows/ci.yml

  build:
    strategy:
      fail-fast: false
      matrix:
        # A program needs the glibc that it was linked with, so Linux builds in an older system.
        include:
          - { platform: linux-x64, os: ubuntu-24.04, container: "rust:1-bookworm" }
          - { platform: linux-arm64, os: ubuntu-24.04-arm, container: "rust:1-bookworm" }
          - { platform: darwin-arm64, os: macos-15 }
          - { platform: darwin-x64, os: macos-15-intel }
          - { platform: win32-x64, os: windows-2025 }
    runs-on: ${{ matrix.os }}
    container: ${{ matrix.container }}
    env:
      # Otherwise the program needs the Visual C++ runtime.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -C target-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - if: matrix.container
        run: apt-get update && apt-get install -y pipx
      - if: ${{ !matrix.container }}
        run: rustup update stable --no-self-update
      - name: Check that the tag names the version in Cargo.toml
        if: github.ref_type == 'tag'
        run: grep -x "version = \"${GITHUB_REF_NAME#v}\"" Cargo.toml
      - name: Install maturin
        run: |
          pipx install 'maturin==1.*'
          pipx environment --value PIPX_BIN_DIR >>"$GITHUB_PATH"
      - run: .ci/package release dist
      - run: .ci/check-packages dist
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  publish:
    if: github.event_name == 'push'
    needs: [test, build]
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: write # to make the release
      id-token: write # PyPI and npm trust this workflow, so it needs no stored token
    steps:
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      - uses: actions/download-artifact@v4
        with:
          path: built
      - name: Gather the packages
        # Every platform has built the same main npm package.
        run: |
          mkdir wheels npm
          cp built/*/*.whl wheels
          cp built/*/git-board-[a-z]*.tgz built/linux-x64/git-board-[0-9]*.tgz npm
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
          skip-existing: true
      - name: Publish to npm
        # The main package goes last, since it needs the others. A second try skips those that are there.
        run: |
          for package in ./npm/git-board-[a-z]*.tgz ./npm/git-board-[0-9]*.tgz; do
            id=$(tar -xOf "$package" package/package.json | jq -r '.name + "@" + .version')
            test -n "$(npm view "$id" version 2>/dev/null)" || npm publish "$package"
          done
      - run: gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes wheels/* npm/*
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
