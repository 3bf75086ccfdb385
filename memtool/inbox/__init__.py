"""Candidates: proposing them, and reviewing them."""
