# The private site: `memtool site serve` and `memtool site build`.
# memtool supplies the pages, the navigation, the search and the language.
site_name: Memories
theme:
  name: material
  font: false  # otherwise every page asks Google for fonts
  icon:
    logo: material/source-branch
  features: [navigation.tabs, content.code.copy]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: custom
      accent: custom
      toggle: {icon: material/weather-night, name: Switch to dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: custom
      accent: custom
      toggle: {icon: material/weather-sunny, name: Switch to light}
plugins: []
extra:
  generator: false
