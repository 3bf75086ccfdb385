"""Across machines and people: sync, team stores, and forgetting for good."""
