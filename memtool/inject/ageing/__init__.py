"""What has happened to the code that a memory is about, as far as git alone can tell."""
