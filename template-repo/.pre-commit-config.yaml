# Runs on every commit to this store. Hooks that you add here run on memtool's own commits too.
repos:
  - repo: local
    hooks:
      - id: memtool-validate
        name: validate memories
        entry: memtool validate --staged
        language: system
        always_run: true
        pass_filenames: false
