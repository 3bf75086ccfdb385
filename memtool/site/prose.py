"""A memory's Markdown as HTML in which nothing runs and nothing is fetched."""

import re
from collections.abc import Callable, Sequence
from html import escape
from typing import NamedTuple

import nh3
from markdown_it.token import Token
from markupsafe import Markup

from memtool.site import links, markdown

Resolve = Callable[[str], str | None]  # returns the address of the memory that a link names

_LINE_BREAKS = ("softbreak", "hardbreak")
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "area", "map"},
    attributes={"a": {"href"}, "ol": {"start"}, "li": {"value"}, "span": {"title"}},
    allowed_classes={"span": {"mt-dangling", "mt-indent"}},
    url_schemes={"http", "https", "mailto"},
)


class Prose(NamedTuple):
    """A text as HTML, and the words that it shows, on one line."""

    html: Markup
    plain: str


class _Piece(NamedTuple):
    """An inline token, ready to render, and the text that it shows."""

    token: Token
    text: str


def render(text: str, title: str, resolve: Resolve) -> Prose:
    """Return a memory's body, without a first heading that only repeats the title."""
    blocks = markdown.parse(text)
    if blocks and blocks[0].type == "heading_open" and blocks[1].content.split() == title.split():
        del blocks[:3]  # the heading's opening, content and closing
    lines = text.split("\n")
    texts = []
    for block in blocks:
        if block.type.startswith("heading"):  # the title is the page's only <h1>
            level = min(int(block.tag[1]) + 1, 6)
            block.tag = f"h{level}"
        if block.type == "list_item_open" and block.info not in ("", "1"):
            block.attrs["value"] = block.info  # a browser would number the items afresh
        if block.children is None:
            texts.append(block.content)
        else:
            pieces = _pieces(block.children, resolve)
            if block.level == 1 and block.map:  # in a paragraph that is in no list or quotation
                pieces = _with_indentation(pieces, lines[block.map[0] : block.map[1]])
            texts.append("".join(piece.text for piece in pieces))
            block.children = [piece.token for piece in pieces]
    html = _CLEANER.clean(markdown.html(blocks))
    words = " ".join(texts).split()
    return Prose(Markup(html), " ".join(words))


def plain_title(title: str, resolve: Resolve) -> str:
    """Return a title without the marks of links, code and bold text."""
    if not re.search(r"[`*~\[<]", title):
        return title
    pieces = _pieces(markdown.parse_inline(title), resolve)
    return "".join(piece.text for piece in pieces) or title


def _pieces(tokens: Sequence[Token], resolve: Resolve) -> list[_Piece]:
    """Return the tokens, with links resolved and images turned into links."""
    pieces = []
    end_tag = ""  # of the link that is open
    for token in tokens:
        if token.type == "link_open":
            start_tag, end_tag = _link_tags(_target(token), resolve)
            pieces.append(_raw(start_tag, ""))
        elif token.type == "link_close":
            pieces.append(_raw(end_tag, ""))
            end_tag = ""
        elif token.type in ("wikilink", "image", "address"):
            pieces.append(_whole_link(token, resolve, inside_link=bool(end_tag)))
        elif token.type == "em_open":  # the marks stay, because *test* may be a glob
            pieces.append(_raw(f"<em>{token.markup}", token.markup))
        elif token.type == "em_close":
            pieces.append(_raw(f"{token.markup}</em>", token.markup))
        elif token.type in _LINE_BREAKS:
            pieces.append(_Piece(token, " "))
        else:
            pieces.append(_Piece(token, token.content))
    return pieces


def _with_indentation(pieces: Sequence[_Piece], lines: Sequence[str]) -> list[_Piece]:
    """Put back the spaces that Markdown drops from each line, as in YAML with no fence."""
    breaks = [piece for piece in pieces if piece.token.type in _LINE_BREAKS]
    if len(breaks) != len(lines) - 1:  # a code span has joined two lines
        return list(pieces)
    following_lines = iter(lines[1:])
    indented = []
    for piece in pieces:
        indented.append(piece)
        if piece.token.type in _LINE_BREAKS:
            line = next(following_lines).expandtabs(4)
            spaces = " " * (len(line) - len(line.lstrip(" ")))
            if spaces:
                indented.append(_raw(f'<span class="mt-indent">{spaces}</span>', ""))
    return indented


def _whole_link(token: Token, resolve: Resolve, *, inside_link: bool) -> _Piece:
    """Return the piece for a token that has both a target and its text. Links do not nest."""
    target = _target(token)
    start_tag, end_tag = "", ""
    if not inside_link:
        start_tag, end_tag = _link_tags(target, resolve)
    text = token.content or target
    if token.type == "wikilink" and end_tag != "</a>":
        text = token.markup  # one that is not a working link stays as it was typed
    return _raw(f"{start_tag}{escape(text)}{end_tag}", text)


def _target(token: Token) -> str:
    return str(token.attrs.get("href") or token.attrs.get("src") or "")


def _raw(html: str, text: str) -> _Piece:
    return _Piece(Token("html_inline", "", 0, content=html), text)


def _link_tags(target: str, resolve: Resolve) -> tuple[str, str]:
    """Return the start and end tags for a link, or for one that leads nowhere."""
    address = target if links.WEB.match(target) else resolve(target)
    if address:
        return f'<a href="{escape(address)}">', "</a>"
    return f'<span class="mt-dangling" title="{escape(target)}">', "</span>"
