"""Learning from conversations: transcripts in, candidates out."""
