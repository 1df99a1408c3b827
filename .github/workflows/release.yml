# Builds every package, and tries each on its own system. It publishes nothing.
name: release

on:
  workflow_dispatch:
    inputs:
      draft:
        description: Attach the packages to a draft release
        type: boolean
        default: false

permissions:
  contents: read

env:
  RUSTUP_TOOLCHAIN: 1.95.0

jobs:
  linux-and-windows:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - run: ./dev dist linux-x64 linux-arm64 win32-x64
      - uses: actions/upload-artifact@v4
        with:
          name: without-macos
          path: target/dist

  # It embeds the components of the first job, so that they are the same on every system.
  macos:
    needs: linux-and-windows
    runs-on: macos-15
    steps:
      - uses: actions/checkout@v5
      - uses: actions/download-artifact@v5
        with:
          name: without-macos
          path: target/dist
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile default
      - run: python3 dist/main.py darwin-arm64 darwin-x64 --plugins target/dist
      - uses: actions/upload-artifact@v4
        with:
          name: release
          path: target/dist

  try:
    needs: macos
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm, windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: packages
      - run: python -m pip install --no-index --find-links packages mortise-mcp
      - run: python tests/platforms/check.py mortise

  draft:
    if: inputs.draft
    needs: try
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: release
          path: packages
      - run: gh release create "v$(jq -r .version packages/server.json)" packages/* --draft --target "$GITHUB_SHA" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
