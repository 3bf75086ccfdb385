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
  - Guide:
      - index.md
      - guide/day.md
      - guide/true.md
      - guide/rules.md
      - guide/team.md
      - guide/privacy.md
      - guide/glossary.md
  - Reference:
      - commands.md
      - settings.md
      - format.md
      - setup.md
      - projects.md
      - assistants.md
      - retrieval.md
      - steering.md
      - capture.md
      - review.md
      - import.md
      - history.md
      - upkeep.md
      - check.md
      - sync.md
      - ci.md
      - forget.md
      - privacy.md
      - site.md
      - python.md
      - troubleshooting.md
      - benchmarks.md
      - architecture.md
