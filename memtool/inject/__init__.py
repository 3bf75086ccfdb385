"""Choosing memories for a prompt, and writing the block that carries them."""
