repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: scripts/uv run ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: scripts/uv run ruff format
        language: system
        types: [python]
