site_name: memtool
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
markdown_extensions: [tables, pymdownx.superfences, {toc: {permalink: true}}]
validation:
  omitted_files: warn
  anchors: warn
nav:
  - Getting started: index.md
  - Guide:
      - setup.md
      - assistants.md
      - retrieval.md
      - steering.md
      - history.md
      - capture.md
      - review.md
      - import.md
      - upkeep.md
      - sync.md
      - forget.md
      - site.md
      - privacy.md
      - troubleshooting.md
  - Reference:
      - format.md
      - commands.md
      - settings.md
      - python.md
      - benchmarks.md
      - architecture.md
