"""A memory's Markdown as HTML in which nothing runs and nothing is fetched."""

import re
from collections.abc import Callable, Iterator, Sequence
from html import escape
from typing import NamedTuple

import nh3
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from memtool.site import links

Resolve = Callable[[str], str | None]  # the address of the memory that a link names

_BARE_ADDRESS = re.compile(r"(https?://[\w/.~%?&=#+:@,;!*-]*[\w/=#-])", re.ASCII)
_CLEANER = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS - {"img", "area", "map"},
    attributes={"a": {"href"}, "ol": {"start"}, "span": {"title"}},
    allowed_classes={"span": {"mt-dangling"}},
    url_schemes={"http", "https", "mailto"},
)


class Prose(NamedTuple):
    html: Markup
    plain: str


def render(text: str, title: str, resolve: Resolve) -> Prose:
    """The body, without a first heading that only repeats the title."""
    blocks = _PARSER.parse(text)
    if blocks and blocks[0].type == "heading_open" and blocks[1].content.split() == title.split():
        del blocks[:3]
    words = []
    for block in blocks:
        if block.type.startswith("heading"):
            block.tag = f"h{min(int(block.tag[1]) + 1, 6)}"
        if block.children is None:
            words.append(block.content)
        else:
            words.append("".join(map(_words, block.children)))
            block.children = list(_inline(block.children, resolve))
    html = _PARSER.renderer.render(blocks, _PARSER.options, {})
    return Prose(Markup(_CLEANER.clean(html)), " ".join(" ".join(words).split()))


def plain_title(title: str) -> str:
    """A title without the marks of links, code and bold text."""
    title = links.WIKILINK.sub(lambda link: link["label"] or link["target"], title)
    title = re.sub(r"\[([^\[\]]+)\]\((?:https?://[^()]*|[^():]+\.md)\)", r"\1", title)
    return re.sub(r"(`|\*\*(?=\w))(.+?)\1", r"\2", title)


def _words(token: Token) -> str:
    return " " if token.type.endswith("break") else token.content or _kept_marks(token)


def _kept_marks(token: Token) -> str:
    """In notes on code, `__init__` is far likelier than bold text."""
    return token.markup if token.markup == "__" else ""


def _inline(tokens: Sequence[Token], resolve: Resolve) -> Iterator[Token]:
    """The tokens, with links resolved, and images turned into links."""
    closing = ""  # of the link that is open
    for token in tokens:
        target = str(token.attrs.get("href") or token.attrs.get("src") or "")
        if token.type == "link_open":
            html, closing = _link(target, resolve)
        elif token.type == "link_close":
            html, closing = closing, ""
        elif token.type in ("wikilink", "image"):
            around = ("", "") if closing else _link(target, resolve)
            html = escape(token.content or target).join(around)
        elif token.type == "text" and not closing:
            pieces = enumerate(_BARE_ADDRESS.split(token.content))
            html = "".join(
                escape(p).join(_link(p, resolve)) if n % 2 else escape(p) for n, p in pieces
            )
        elif not (html := _kept_marks(token)):
            yield token
            continue
        yield Token("html_inline", "", 0, content=html)


def _link(target: str, resolve: Resolve) -> tuple[str, str]:
    if address := (target if links.WEB.match(target) else resolve(target)):
        return f'<a href="{escape(address)}">', "</a>"
    return f'<span class="mt-dangling" title="{escape(target)}">', "</span>"


def _wikilink(state: StateInline, silent: bool) -> bool:
    found = links.WIKILINK.match(state.src, state.pos, state.posMax)
    if not found or re.search(r"""^[\s"':]|^[\d\s,.]+$""", found["target"]):  # [[ -f x ]], [[1, 2]]
        return False
    if not silent:
        token = state.push("wikilink", "", 0)
        token.content, token.attrs = found["label"] or found["target"], {"href": found["target"]}
    state.pos = found.end()
    return True


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Anything else, such as `handlers[name](event)`, is not a link and stays as typed."""
        return bool(links.WEB.match(url) or links.NOTE.match(url))


# Tables and strikethrough, but no raw HTML. Deeper nesting would make runs of brackets slow.
_PARSER = _Parser("js-default", {"breaks": True, "maxNesting": 24})
_PARSER.inline.ruler.before("link", "wikilink", _wikilink)
