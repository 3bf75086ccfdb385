"""A memory's Markdown as HTML in which nothing runs and nothing is fetched."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import NamedTuple

import nh3
from markdown_it.token import Token
from markupsafe import Markup

from memtool.site import links, markdown

Resolve = Callable[[str], str | None]  # gives the address of the memory that a link names

_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "area", "map"},
    attributes={"a": {"href"}, "ol": {"start"}, "li": {"value"}, "span": {"title"}},
    allowed_classes={"span": {"mt-dangling"}},
    url_schemes={"http", "https", "mailto"},
)


class Prose(NamedTuple):
    html: Markup
    plain: str


class _Piece(NamedTuple):
    """An inline token, ready to render, and the text that it shows."""

    token: Token
    text: str


def render(text: str, title: str, resolve: Resolve) -> Prose:
    """The body, without a first heading that only repeats the title."""
    blocks = markdown.parse(text)
    if blocks and blocks[0].type == "heading_open" and blocks[1].content.split() == title.split():
        del blocks[:3]
    words = []
    for block in blocks:
        if block.type.startswith("heading"):
            block.tag = f"h{min(int(block.tag[1]) + 1, 6)}"
        if block.type == "list_item_open" and block.info not in ("", "1"):
            block.attrs["value"] = block.info  # a browser would number the items afresh
        if block.children is None:
            words.append(block.content)
        else:
            pieces = list(_pieces(block.children, resolve))
            words.append("".join(piece.text for piece in pieces))
            block.children = [piece.token for piece in pieces]
    html = _CLEANER.clean(markdown.html(blocks))
    return Prose(Markup(html), " ".join(" ".join(words).split()))


def plain_title(title: str, resolve: Resolve) -> str:
    """A title without the marks of links, code and bold text."""
    if not re.search(r"[`*~\[<]", title):
        return title
    return "".join(piece.text for piece in _pieces(markdown.parse_inline(title), resolve)) or title


def _pieces(tokens: Sequence[Token], resolve: Resolve) -> Iterator[_Piece]:
    """The tokens, with links resolved and images turned into links."""
    closing = ""  # the end tag of the link that is open
    for token in tokens:
        target, text = str(token.attrs.get("href") or token.attrs.get("src") or ""), ""
        if token.type == "link_open":
            html, closing = _link(target, resolve)
        elif token.type == "link_close":
            html, closing = closing, ""
        elif token.type in ("wikilink", "image", "address"):
            start, end = ("", "") if closing else _link(target, resolve)
            as_typed = token.type == "wikilink" and end != "</a>"
            text = token.markup if as_typed else token.content or target
            html = f"{start}{escape(text)}{end}"
        elif token.tag == "em":  # the marks stay, because *test* may be a glob
            text = token.markup
            html = f"<em>{text}" if token.nesting > 0 else f"{text}</em>"
        else:
            yield _Piece(token, " " if token.type.endswith("break") else token.content)
            continue
        yield _Piece(Token("html_inline", "", 0, content=html), text)


def _link(target: str, resolve: Resolve) -> tuple[str, str]:
    if address := (target if links.WEB.match(target) else resolve(target)):
        return f'<a href="{escape(address)}">', "</a>"
    return f'<span class="mt-dangling" title="{escape(target)}">', "</span>"
