name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.13", "3.14"] # The first two each bring the release of bpy that is built for them.
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - if: runner.os == 'Linux'
        run: python tools/run.py lint
      # Only the Linux runners have a software OpenGL for the tests that draw a viewport.
      - run: python tools/run.py test -m "not install${{ runner.os != 'Linux' && ' and not opengl' || '' }}"

  install-backend:
    name: Install Backend, then import, render and export
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.13"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      # The short folder leaves room for torch's longest paths.
      - run: python tools/run.py test tests/test_blender_install.py --torch-index --basetemp "${{ runner.temp }}/t"
