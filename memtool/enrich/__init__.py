"""Having the model label stored memories, and point out those that do not fit together."""
