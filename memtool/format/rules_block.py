"""The marked block of rules that `export --format rules` keeps in a file such as AGENTS.md."""

import re

START = "<!-- memtool:rules:start -->"
END = "<!-- memtool:rules:end -->"

# Each marker has a line to itself, so a file may mention one in a sentence. A start that has no
# end of its own does not count.
_BLOCK = rf"(?ms)(?:^|(?<=\A\ufeff)){START}[ \t]*\r?$(?:(?!^{START}).)*?^{END}(?=[ \t]*\r?$)"


def spans(text: str) -> list[tuple[int, int]]:
    """Return where each block starts and ends, with its markers and without the last line end."""
    if START not in text:
        return []
    return [match.span() for match in re.finditer(_BLOCK, text)]


def blanked(text: str) -> str:
    """Return the text with empty lines in place of each block, so that line numbers still hold."""
    for start, end in reversed(spans(text)):
        line_ends = re.sub(r"[^\r\n]", "", text[start:end])
        text = text[:start] + line_ends + text[end:]
    return text
