name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash # on Windows, Git's own, which puts the `sh` that some tests need on PATH
    env:
      UV_PYTHON: ${{ matrix.python }}
      CI: "false" # a test then skips, and does not fail, if its browser or client is missing
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: astral-sh/setup-uv@v7
      - name: Keep the models between runs
        uses: actions/cache@v4
        with:
          path: .cache/memtool/models
          key: models-${{ runner.os }}-${{ hashFiles('memtool/embedding/*.py') }}
      - run: uv sync --locked
      - name: Install the real clients
        if: runner.os != 'Windows'
        run: bash .ci/install-clients
      - run: uv run examples/quickstart.py
      - run: uv run pytest -n auto -ra
      - name: Run the slow tests
        if: ${{ !cancelled() }}
        run: uv run pytest -n auto -ra -m slow
