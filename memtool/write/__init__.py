"""Adding, replacing and editing memories."""
