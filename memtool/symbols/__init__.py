"""Names in code: which ones a text mentions, which a file defines, and how widely one is used.

None of it parses a language. It goes by the shapes that the common languages share, so that it
needs no grammar for each, and is quick enough for a hook.
"""
