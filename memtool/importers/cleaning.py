"""What is taken out of a source's text. Every line keeps its number."""

import re

from memtool import secrets
from memtool.importers import markdown
from memtool.importers.report import Report

_DATA = r"<?data:[\w.+-]+/[\w.+;=-]{1,80};base64,[\w+/=%]++>?"
_PICTURE = re.compile(
    rf"!\[[^\[\]\n]*\]\({_DATA}[^()\n]{{0,200}}\)|^ {{0,3}}\[[^\[\]\n]+\]: *{_DATA}.*"
    rf"|<img [^<>\n]{{0,200}}{_DATA}[^<>\n]{{0,200}}>|{_DATA}",
    re.MULTILINE,
)
_EMBED = re.compile(
    r"!\[\[[^\[\]\n]*\]\]|\[?!\[[^\[\]\n]*\](\([^()\n]*\)|\[[^\[\]\n]*\])(\]\([^()\n]*\))?"
    r"|</?(img|br|hr|p|div|iframe)\b[^<>]*>|```(dataview\w*|base|query|tasks)\n[^`]*```"
    r"|(?m:^\[[^\[\]\n^]+\]: \S+$)"
)
_COMMENT = re.compile(r"`[^`\n]*`|<!--(?:[^<]|<(?!!--))*?-->")


def without_pictures(text: str, label: str, report: Report) -> str:
    """Less the pictures and other files that are written out in base64."""
    if ";base64," not in text:
        return text
    lines = text.split("\n")
    for n, line in enumerate(lines):
        lines[n] = _PICTURE.sub("", line)
        if lines[n] != line:
            report.skip(label, "an inline picture", n + 1)
    return "\n".join(lines)


def without_secrets(text: str, label: str, report: Report) -> str:
    """Each secret is masked to the end of its word. The rest of its line may govern other lines."""
    kept, position, line = [], 0, 1
    for kind, start, end in sorted(secrets.find(text), key=lambda secret: secret.start):
        tail = re.match(r"[!-~]*(?<![\"'`,;.)])|", text[end : end + 500])
        end += tail.end() if tail else 0
        if start >= position:
            line += text.count("\n", position, start)
            kept += [text[position:start], secrets.MASK]
            last = line + text.count("\n", start, end)
            report.skip(label, f"this looks like {kind}", line, last)
            position = start
        breaks = text.count("\n", position, end)
        kept.append("\n" * breaks)
        position, line = max(position, end), line + breaks
    return "".join(kept) + text[position:]


def without_comments(text: str, label: str, report: Report) -> str:
    """Less its HTML comments, but for those in code."""
    if "<!--" not in text:
        return text
    code = markdown.fenced_lines(text)
    kept, position, line = [], 0, 0
    for found in _COMMENT.finditer(text):
        line += text.count("\n", position, found.start())
        breaks = found[0].count("\n")
        is_comment = found[0][0] == "<" and line not in code
        kept += [text[position : found.start()], "\n" * breaks if is_comment else found[0]]
        if is_comment:
            report.skip(label, "a comment", line + 1, line + 1 + breaks)
        position, line = found.end(), line + breaks
    return "".join(kept) + text[position:]


def has_words(text: str) -> bool:
    """Whether there is more than embeds, their headings, or one line around a masked secret."""
    rest, embeds = _EMBED.subn("", text)
    if embeds or secrets.MASK in rest:
        rest = re.sub(r"(?m)^#+ .*", "", rest).strip()
    return bool(re.search(r"\w", rest)) and not (secrets.MASK in rest and "\n" not in rest)
