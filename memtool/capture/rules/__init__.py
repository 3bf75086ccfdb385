"""Patterns that find stated conclusions in English and Chinese, without a model."""
