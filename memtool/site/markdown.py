"""Markdown for notes about code, in which most marks are meant literally.

CommonMark drops characters from globs, cron lines, Windows paths and regular expressions. Here a
mark is formatting only where it can hardly be anything else.
"""

import re
from collections.abc import Callable

from markdown_it import MarkdownIt, rules_block
from markdown_it.rules_block import StateBlock
from markdown_it.rules_block.table import escapedSplit
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from memtool.site import links

BlockRule = Callable[[StateBlock, int, int, bool], bool]

_CODE_SPAN = r"(?<![`\\])(`+)(?!`).{1,2000}?(?<!`)\1(?!`)"
_BAR = "\ufdd0"  # a noncharacter, which stands for a bar that does not end a table's cell
_HOLDS_BARS = re.compile(rf"{_CODE_SPAN}|\[\[[^\[\]\n]+\]\]")
# The start of a cron line, of an added line in a diff, of `>= 3` or of `>>> x`.
_NOT_A_BLOCK = re.compile(r"\*(?: +[\d*?][\w*/,#-]*){3} +[\w*?]|\+ |>\S")
# An escaped punctuation mark, or a run of the marks for emphasis.
_MARKS = re.compile(r"\\[!-/:-@\[-`{-~]|\*+|_+|~+")
# Marks are emphasis only at the start or the end of a word, and not in a path or a formula.
_OPENS = re.compile(r"""(?<![!#-&)+.-9;-Z\\-z|-~])[*_~]+(?:[\w`"'\[($@#]|[^\0-\x7f])""")
_CLOSES = re.compile(r"""(?<![\s/\\])[*_~]+(?:\Z|[\s'-]|[^\0-\x7f]|[.,;:!?)\]"](?![\w*/]))""")
_IN_ADDRESS = r"""[^\s<>"`()\[\]\u2010-\u2027\u3000-\u303f\uff00-\uff65]"""
_ADDRESS = re.compile(  # it starts at the colon, as that is where the parser asks
    r"://(?:[A-Za-z0-9][A-Za-z0-9_.:@%-]*|\[[0-9A-Fa-f:]+\](?::\d+)?|\w[\w.:-]*)"
    rf"(?:[/?#](?:{_IN_ADDRESS}|\({_IN_ADDRESS}*\)|\[{_IN_ADDRESS}*\])*)?"
)


def parse(text: str) -> list[Token]:
    """Return the block tokens, each with its inline tokens as `children`."""
    if "|" in text:  # hide the bars in code and links while tables are cut into cells
        text = _HOLDS_BARS.sub(lambda found: found[0].replace("|", _BAR), text)
    blocks = _BLOCKS.parse(text)
    for block in blocks:
        block.content = block.content.replace(_BAR, "|")
        if block.type == "inline":
            block.children = parse_inline(block.content)
    return blocks


def parse_inline(text: str) -> list[Token]:
    return _INLINE.parseInline(text)[0].children or []


def html(blocks: list[Token]) -> str:
    return str(_INLINE.renderer.render(blocks, _INLINE.options, {}))


def code_ranges(text: str) -> list[range]:
    """Return the positions in the text of its code blocks and code spans."""
    line_starts = [0]
    for line in text.split("\n"):
        line_starts.append(line_starts[-1] + len(line) + 1)
    ranges = []
    for block in _BLOCKS.parse(text):
        if block.map and block.type in ("fence", "code_block"):
            first_line, end_line = block.map
            ranges.append(range(line_starts[first_line], line_starts[end_line]))
    for span in re.finditer(_CODE_SPAN, text):
        ranges.append(range(span.start(), span.end()))
    return ranges


# The rules below are markdown-it's kind: each returns whether it matched at `state.pos`, and moves
# past the match. With `silent`, the parser only looks ahead, so no token may be made.


def _literal_marks(state: StateInline, silent: bool) -> bool:
    """Keep as text a backslash, and marks that neither open nor close a run of words."""
    found = _MARKS.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    always_literal = found[0].startswith(("\\", "__"))  # `__init__` is likelier than bold text
    if not always_literal and _is_at_word_edge(state):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _is_at_word_edge(state: StateInline) -> bool:
    return bool(_OPENS.match(state.src, state.pos) or _CLOSES.match(state.src, state.pos))


def _wikilink(state: StateInline, silent: bool) -> bool:
    """Read `[[target]]` or `[[target|label]]`."""
    found = links.WIKILINK.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.content = found["label"] or found["target"]
        token.attrs = {"href": found["target"]}
        token.markup = found[0]
    state.pos = found.end()
    return True


def _address(state: StateInline, silent: bool) -> bool:
    """Read a web address with no marks around it."""
    if silent:
        return False
    found = _ADDRESS.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    scheme = re.search(r"(?i)https?\Z", state.pending[-5:])  # the parser has read it as text
    if not scheme:
        return False
    rest = found[0].rstrip(".,;:!?*'~")
    state.pending = state.pending.removesuffix(scheme[0])
    token = state.push("address", "", 0)
    token.content = scheme[0] + rest
    token.attrs["href"] = token.content
    state.pos += len(rest)
    return True


def _unless_literal(rule: BlockRule) -> BlockRule:
    """Return a rule that passes over the lines which only look like its kind of block."""

    def guarded(state: StateBlock, line: int, end: int, silent: bool) -> bool:
        start = state.bMarks[line] + state.tShift[line]
        if _NOT_A_BLOCK.match(state.src, start):
            return False
        return rule(state, line, end, silent)

    return guarded


def _whole_table(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """Read a table. One with a row longer than its header stays a paragraph, to lose no cell."""
    tokens_before = len(state.tokens)
    found = rules_block.table(state, line, end, silent)
    if not found or silent:
        return found
    rows = state.getLines(line, state.line, state.blkIndent, False).split("\n")
    widths = [_count_cells(row) for row in rows]
    if max(widths) > widths[0]:
        del state.tokens[tokens_before:]
        state.push("paragraph_open", "p", 1)
        state.push("inline", "", 0).content = "\n".join(rows)
        state.push("paragraph_close", "p", -1)
    return True


def _count_cells(row: str) -> int:
    return len(escapedSplit(row.strip().removeprefix("|").removesuffix("|")))


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Accept web addresses and notes. Code such as `handlers[name](event)` stays as typed."""
        return bool(links.WEB.match(url) or links.NOTE.match(url))


def _parser() -> _Parser:
    """Return a parser with tables and strikethrough, but no raw HTML."""
    # Deeper nesting would make runs of brackets slow.
    parser = _Parser("js-default", {"breaks": True, "maxNesting": 24})
    parser.disable(["escape", "entity", "reference"])
    parser.inline.ruler.after("text", "literal_marks", _literal_marks)
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.inline.ruler.before("link", "address", _address)
    # `alt` names the blocks that this kind may interrupt.
    blocks = parser.block.ruler
    any_block = ["paragraph", "blockquote", "list"]
    blocks.at("table", _whole_table, {"alt": ["paragraph"]})
    blocks.at("list", _unless_literal(rules_block.list_block), {"alt": ["paragraph", "blockquote"]})
    blocks.at("hr", _unless_literal(rules_block.hr), {"alt": any_block})
    blocks.at("blockquote", _unless_literal(rules_block.blockquote), {"alt": any_block})
    return parser


_INLINE = _parser()
_BLOCKS = _parser().disable(["inline", "text_join"])
