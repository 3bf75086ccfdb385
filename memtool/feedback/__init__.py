"""Seeing what an assistant was given, and judging it."""
