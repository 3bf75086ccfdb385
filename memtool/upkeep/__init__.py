"""Keeping a store small, sound and safe: prune, stats, export, backup and doctor."""
