"""The shapes of transcripts. To read another client's, add a module to `records.READERS`."""
