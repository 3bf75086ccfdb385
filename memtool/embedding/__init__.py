"""Turning text into vectors, with a local model or an endpoint."""
