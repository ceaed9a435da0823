# Builds every wheel on Linux, and tries each on its own system. A tag then makes a draft release.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        system: [linux, arm, windows, macos]
    steps:
      - uses: actions/checkout@v5
      - run: ./run wheel ${{ matrix.system }}
      - uses: actions/upload-artifact@v5
        with:
          name: dist-${{ matrix.system }}
          path: dist
          if-no-files-found: error

  test:
    needs: build
    runs-on: ${{ matrix.target.runner }}
    strategy:
      fail-fast: false
      matrix:
        python: ["3.12", "3.x"]
        target:
          - {system: linux, runner: ubuntu-22.04}
          - {system: arm, runner: ubuntu-24.04-arm}
          - {system: windows, runner: windows-2025}
          - {system: macos, runner: macos-15}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v5
        with:
          sparse-checkout: scripts
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - uses: actions/download-artifact@v6
        with:
          name: dist-${{ matrix.target.system }}
          path: dist
      - run: python -m pip install --only-binary ":all:" dist/*.whl torch opencv-python-headless
      - run: python scripts/check_wheel.py torch cv2

  draft:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v6
        with:
          pattern: dist-*
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --repo "$GITHUB_REPOSITORY"
        env:
          GH_TOKEN: ${{ github.token }}
