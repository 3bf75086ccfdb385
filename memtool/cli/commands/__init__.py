"""One module for each small group of commands."""
