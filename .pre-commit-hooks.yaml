- id: memtool-check
  name: memtool check
  description: Check the staged changes against the project's memories.
  entry: memtool check --staged
  args: [--no-model]  # `args: []` has the language model read each commit too
  language: python
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
  minimum_pre_commit_version: "3.2.0"
