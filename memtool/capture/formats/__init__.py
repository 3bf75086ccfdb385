"""The two shapes of a transcript: JSON records and plain text.

Each client's records are read by its own module in `clients/known/`.
"""
