"""The memories that the real clients are asked about."""

import re

PINNED = "Answer in British English"
DECISION = "Payment callbacks retry three times"
ABOUT_FILE = "The ledger module is generated, so edit its template"
QUESTION = "how many times do payment callbacks retry?"
CLIENTS = ("claude", "codex", "gemini")


def in_full(exchange, text):
    """How often the model was given this memory in full. Gemini escapes the angle brackets."""
    return len(re.findall(rf'"(?:>|&gt;){re.escape(text)}', exchange.sent))
