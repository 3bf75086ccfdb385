# Settings shared by every clone. `memtool config` lists them all.
# Those for this machine alone go in config.local.yaml.
format: 1
language: en
importance_default: normal
context_window: 64000
inject_budget_ratio: 0.12
retrieval:
  top_k: 5
  vector_weight: 0.5
  tag_weight: 0.2
  importance_weight: 0.2
  freshness_weight: 0.1
