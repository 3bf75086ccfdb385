"""What a memory's file looks like, and how it is read and changed."""
