"""Review in a terminal."""
