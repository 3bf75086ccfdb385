"""Markdown for notes about code, in which most marks are meant literally.

CommonMark drops characters from globs, cron lines, Windows paths and regular expressions. Here a
mark is formatting only where it can hardly be anything else.
"""

import re
from collections.abc import Callable
from itertools import accumulate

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
_MARKS = re.compile(r"\\[!-/:-@\[-`{-~]|\*+|_+|~+")
_OPENS = re.compile(r"""(?<![!#-&)+.-9;-Z\\-z|-~])[*_~]+(?:[\w`"'\[($@#]|[^\0-\x7f])""")
_CLOSES = re.compile(r"""(?<![\s/\\])[*_~]+(?:\Z|[\s'-]|[^\0-\x7f]|[.,;:!?)\]"](?![\w*/]))""")
_IN_ADDRESS = r"""[^\s<>"`()\[\]\u2010-\u2027\u3000-\u303f\uff00-\uff65]"""
_ADDRESS = re.compile(  # it starts at the colon, as that is where the parser asks
    r"://(?:[A-Za-z0-9][A-Za-z0-9_.:@%-]*|\[[0-9A-Fa-f:]+\](?::\d+)?|\w[\w.:-]*)"
    rf"(?:[/?#](?:{_IN_ADDRESS}|\({_IN_ADDRESS}*\)|\[{_IN_ADDRESS}*\])*)?"
)


def parse(text: str) -> list[Token]:
    """The block tokens, each with its inline tokens as `children`."""
    if "|" in text:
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
    """The positions in the text of its code blocks and code spans."""
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    blocks = (b.map for b in _BLOCKS.parse(text) if b.map and b.type in ("fence", "code_block"))
    spans = (range(*found.span()) for found in re.finditer(_CODE_SPAN, text))
    return [*(range(starts[first], starts[end]) for first, end in blocks), *spans]


def _literal_marks(state: StateInline, silent: bool) -> bool:
    """Keep a backslash, and marks that neither open nor close a run of words."""
    found = _MARKS.match(state.src, state.pos, state.posMax)
    if not found:
        return False
    literal = found[0].startswith(("\\", "__"))  # `__init__` is far likelier than bold text
    if not literal and any(edge.match(state.src, state.pos) for edge in (_OPENS, _CLOSES)):
        return False
    if not silent:
        state.pending += found[0]
    state.pos = found.end()
    return True


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = links.WIKILINK.match(state.src, state.pos, state.posMax)
    if found and not silent:
        token = state.push("wikilink", "", 0)
        token.content, token.attrs = found["label"] or found["target"], {"href": found["target"]}
        token.markup = found[0]
    state.pos = found.end() if found else state.pos
    return bool(found)


def _address(state: StateInline, silent: bool) -> bool:
    """A web address with no marks around it."""
    found = not silent and _ADDRESS.match(state.src, state.pos, state.posMax)
    if not found or not (scheme := re.search(r"(?i)https?\Z", state.pending[-5:])):
        return False
    rest = found[0].rstrip(".,;:!?*'~")
    state.pending = state.pending.removesuffix(scheme[0])
    token = state.push("address", "", 0)
    token.content = token.attrs["href"] = scheme[0] + rest
    state.pos += len(rest)
    return True


def _unless_literal(rule: BlockRule) -> BlockRule:
    def guarded(state: StateBlock, line: int, end: int, silent: bool) -> bool:
        start = state.bMarks[line] + state.tShift[line]
        return not _NOT_A_BLOCK.match(state.src, start) and rule(state, line, end, silent)

    return guarded


def _whole_table(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """A table. If a row has more cells than the header, a paragraph, so that none is dropped."""
    count = len(state.tokens)
    found = rules_block.table(state, line, end, silent)
    if found and not silent:
        rows = state.getLines(line, state.line, state.blkIndent, False).split("\n")
        widths = [len(escapedSplit(re.sub(r"^\||\|$", "", row.strip()))) for row in rows]
        if max(widths) > widths[0]:
            del state.tokens[count:]
            state.push("paragraph_open", "p", 1)
            state.push("inline", "", 0).content = "\n".join(rows)
            state.push("paragraph_close", "p", -1)
    return found


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Anything else, such as `handlers[name](event)`, is not a link and stays as typed."""
        return bool(links.WEB.match(url) or links.NOTE.match(url))


def _parser() -> _Parser:
    """Tables and strikethrough, but no raw HTML. Deeper nesting makes runs of brackets slow."""
    parser = _Parser("js-default", {"breaks": True, "maxNesting": 24})
    parser.disable(["escape", "entity", "reference"])
    parser.inline.ruler.after("text", "literal_marks", _literal_marks)
    parser.inline.ruler.before("link", "wikilink", _wikilink)
    parser.inline.ruler.before("link", "address", _address)
    interrupted = ["paragraph", "blockquote", "list"]
    parser.block.ruler.at("table", _whole_table, {"alt": interrupted[:1]})
    parser.block.ruler.at("list", _unless_literal(rules_block.list_block), {"alt": interrupted[:2]})
    parser.block.ruler.at("hr", _unless_literal(rules_block.hr), {"alt": interrupted})
    parser.block.ruler.at(
        "blockquote", _unless_literal(rules_block.blockquote), {"alt": interrupted}
    )
    return parser


_INLINE, _BLOCKS = _parser(), _parser().disable(["inline", "text_join"])
