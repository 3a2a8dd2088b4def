name: wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheels:
    name: ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        include:
          - os: ubuntu-24.04
          - os: ubuntu-24.04-arm
          - os: windows-2022
          # Homebrew's libomp, which is bundled, needs the macOS that it was built on.
          - os: macos-15
            macos: "15.0"
          - os: macos-15-intel
            macos: "15.0"
    steps:
      - uses: actions/checkout@v4
      - run: pipx run "cibuildwheel>=4.2"
        env:
          MACOSX_DEPLOYMENT_TARGET: ${{ matrix.macos }}
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: wheelhouse/*.whl

  sdist:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - run: pipx run build --sdist
      - uses: actions/upload-artifact@v4
        with:
          name: sdist
          path: dist/*.tar.gz
