"""Remove pictures, secrets and comments from a source's text.

Each removal is listed in the report. Line breaks stay, so that every line keeps its number.
"""

import re

from memtool import secrets
from memtool.importers import markdown
from memtool.importers.report import Report

# `data:image/png;base64,iVBOR…`, perhaps in angle brackets.
_DATA_URL = r"<?data:[\w.+-]+/[\w.+;=-]{1,80};base64,[\w+/=%]++>?"
_INLINE_PICTURE = re.compile(
    rf"""
      !\[ [^\[\]\n]* \] \( {_DATA_URL} [^()\n]{{0,200}} \)            # ![alt](data:… "title")
    | ^ [ ]{{0,3}} \[ [^\[\]\n]+ \]: [ ]* {_DATA_URL} .*              # [name]: data:…
    | <img[ ] [^<>\n]{{0,200}} {_DATA_URL} [^<>\n]{{0,200}} >         # <img src="data:…">
    | {_DATA_URL}
    """,
    re.VERBOSE | re.MULTILINE,
)
_EMBED = re.compile(
    r"""
      !\[\[ [^\[\]\n]* \]\]                                 # Obsidian's ![[file]]
    | \[? !\[ [^\[\]\n]* \]                                 # a picture: ![alt]
      ( \( [^()\n]* \) | \[ [^\[\]\n]* \] )                 #   its (address) or [name]
      ( \] \( [^()\n]* \) )?                                #   the link around a badge
    | </? (img|br|hr|p|div|iframe) \b [^<>]* >              # HTML for layout
    | ``` (dataview\w*|base|query|tasks) \n [^`]* ```       # an Obsidian query
    | (?m: ^ \[ [^\[\]\n^]+ \]: [ ] \S+ $ )                 # [name]: address
    """,
    re.VERBOSE,
)
# Inline code is matched too, so that a `<!--` inside it opens no comment.
_CODE_OR_COMMENT = re.compile(r"`[^`\n]*`|<!--(?:[^<]|<(?!!--))*?-->")
# Printable ASCII up to the next space, less the punctuation that closes a quotation or a clause.
_REST_OF_WORD = re.compile(r"""[!-~]*(?<!["'`,;.)])""")
_HEADING_LINE = re.compile(r"^#+ .*", re.MULTILINE)


def without_pictures(text: str, label: str, report: Report) -> str:
    """Return the text without the pictures and other files that are written out in base64."""
    if ";base64," not in text:
        return text
    lines = []
    for number, line in enumerate(text.split("\n"), 1):
        cleaned = _INLINE_PICTURE.sub("", line)
        if cleaned != line:
            report.skip(label, "an inline picture", number)
        lines.append(cleaned)
    return "\n".join(lines)


def without_secrets(text: str, label: str, report: Report) -> str:
    """Return the text with each secret masked to the end of its word.

    The rest of the secret's line stays, as it may govern other lines.
    """
    kept = []
    position = 0  # the text before this has been copied or masked
    line = 1  # the line of `position`
    for kind, start, end in sorted(secrets.find(text), key=lambda secret: secret.start):
        rest_of_word = _REST_OF_WORD.match(text[end : end + 500])
        if rest_of_word:
            end += rest_of_word.end()
        # A secret that overlaps the one before only makes that one's mask reach further.
        if start >= position:
            line += text.count("\n", position, start)
            last_line = line + text.count("\n", start, end)
            report.skip(label, f"this looks like {kind}", line, last_line)
            kept.append(text[position:start] + secrets.MASK)
            position = start
        line_breaks = text.count("\n", position, end)
        kept.append("\n" * line_breaks)
        line += line_breaks
        position = max(position, end)
    return "".join(kept) + text[position:]


def without_comments(text: str, label: str, report: Report) -> str:
    """Return the text without its HTML comments. Those in code stay."""
    if "<!--" not in text:
        return text
    code_lines = markdown.fenced_lines(text)
    kept = []
    position = 0
    line = 0  # the line of `position`, counted from 0
    for match in _CODE_OR_COMMENT.finditer(text):
        kept.append(text[position : match.start()])
        line += text.count("\n", position, match.start())
        line_breaks = match[0].count("\n")
        if match[0].startswith("<!--") and line not in code_lines:
            report.skip(label, "a comment", line + 1, line + 1 + line_breaks)
            kept.append("\n" * line_breaks)
        else:
            kept.append(match[0])
        position = match.end()
        line += line_breaks
    return "".join(kept) + text[position:]


def has_words(text: str) -> bool:
    """Return whether the text says something worth storing.

    Embedded files with their headings do not, and nor does a single line around a masked secret.
    """
    rest, embed_count = _EMBED.subn("", text)
    if embed_count or secrets.MASK in rest:
        rest = _HEADING_LINE.sub("", rest).strip()
    if secrets.MASK in rest and "\n" not in rest:
        return False
    return bool(re.search(r"\w", rest))
