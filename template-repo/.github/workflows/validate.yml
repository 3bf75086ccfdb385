# Validates a team's store on each pull request. Set the repository variable MEMTOOL_SOURCE to
# where you install memtool from, such as git+https://example.com/memtool.git@v0.1.0.
name: Validate memories
on: pull_request
permissions:
  contents: read
jobs:
  validate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: Install memtool
        env:
          MEMTOOL_SOURCE: ${{ vars.MEMTOOL_SOURCE }}
        run: pip install "${MEMTOOL_SOURCE:?set the repository variable MEMTOOL_SOURCE}"
      - name: Validate
        run: MEMTOOL_HOME="$PWD" memtool validate
