"""Ranking memories for a text: search, list and show."""
