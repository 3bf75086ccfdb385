"""reStructuredText, written again as Markdown so that one set of readers serves both."""

import json
import re
import textwrap
from collections.abc import Iterator

from docutils import frontend, nodes, utils
from docutils.parsers import rst

from memtool.errors import MemtoolError

_FIELDS = re.compile(r"\s*((?:[A-Z][\w-]*:.*\n(?:[ \t]+\S.*\n)*){3,})\s*\n")
_FIELD = re.compile(r"(?m)^(\S+?):(.*(?:\n[ \t].*)*)")
_COMMENT = re.compile(r"\.\.($| +(?![_\[|])(?!.*::))")
_MARKS = {nodes.literal: "`", nodes.strong: "**", nodes.emphasis: "*"}


def as_markdown(text: str, label: str) -> tuple[str, list[int]]:
    """The Markdown, and the lines of the comments that it leaves out.

    The `Key: value` lines that a PEP opens with become front matter.
    """
    header = ""
    if opening := _FIELDS.match(text):
        fields = ((key, " ".join(value.split())) for key, value in _FIELD.findall(opening[1]))
        header = "".join(f"{k}: {json.dumps(v, ensure_ascii=False)}\n" for k, v in fields)
        header, text = f"---\n{header}---\n", "\n" * opening[0].count("\n") + text[opening.end() :]
    settings = frontend.get_default_settings(rst.Parser)
    settings.file_insertion_enabled = settings.raw_enabled = False
    settings.report_level = settings.halt_level = 5  # Sphinx's own markup is no error here
    settings.syntax_highlight = "none"
    for number, line in enumerate(text.split("\n"), 1):
        if len(line.expandtabs()) > settings.line_length_limit:  # docutils would give nothing
            cause = f"a line may hold at most {settings.line_length_limit:,} characters"
            raise MemtoolError(cause, "wrap it", label, number)
    document = utils.new_document(label, settings)
    try:
        rst.Parser().parse(text, document)
        body = _blocks(document, 0)
    except RecursionError:
        raise MemtoolError("it is nested too deeply", "flatten it", label) from None
    return header + body, [n for n, line in enumerate(text.split("\n"), 1) if _COMMENT.match(line)]


def _blocks(parent: nodes.Element, depth: int, gap: str = "\n\n") -> str:
    return gap.join(text for child in parent.children for text in _block(child, depth) if text)


def _block(node: nodes.Node, depth: int) -> Iterator[str]:
    if not isinstance(node, nodes.Element) or isinstance(node, nodes.Invisible):
        return
    if isinstance(node, nodes.section):
        yield _blocks(node, depth + 1)
    elif isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
        yield f"{'#' * min(depth, 6)} {_inline(node)}"
    elif isinstance(node, nodes.literal_block | nodes.doctest_block):
        fence = "~~~~" if "```" in node.astext() else "```"
        yield f"{fence}\n{node.astext()}\n{fence}"
    elif isinstance(node, nodes.system_message):  # it quotes what docutils left unread
        for quoted in node.findall(nodes.literal_block):
            if node["type"] in ("ERROR", "SEVERE") or quoted.astext().startswith(".."):
                yield from _block(quoted, depth)
    elif isinstance(node, nodes.bullet_list | nodes.enumerated_list | nodes.field_list):
        yield "\n".join(_item(node, n, depth) for n in range(len(node)))
    elif isinstance(node, nodes.table):
        yield from (_inline(title) for title in node.children if isinstance(title, nodes.title))
        rows = [[" ".join(c.astext().split()) for c in row] for row in node.findall(nodes.row)]
        rows.insert(1, ["---"] * len(rows[0]))
        yield "\n".join(f"| {' | '.join(row)} |" for row in rows)
    elif isinstance(node, nodes.Admonition | nodes.block_quote):
        name = "" if node.tagname in ("admonition", "block_quote") else f"{node.tagname.title()}: "
        yield textwrap.indent(name + _blocks(node, depth), "> ", lambda line: True)
    elif isinstance(node, nodes.TextElement):
        yield _inline(node)
    else:
        yield _blocks(node, depth, "\n" if isinstance(node, nodes.definition_list_item) else "\n\n")


def _item(parent: nodes.Element, n: int, depth: int) -> str:
    item = parent[n]
    assert isinstance(item, nodes.Element)
    marker = (
        f"{parent.get('start', 1) + n}. " if isinstance(parent, nodes.enumerated_list) else "- "
    )
    text = _blocks(item, depth, ": " if isinstance(item, nodes.field) else "\n\n")
    return marker + textwrap.indent(text, " " * len(marker)).lstrip()


def _inline(node: nodes.Node) -> str:
    if not isinstance(node, nodes.Element):
        return node.astext()
    if isinstance(node, nodes.target | nodes.system_message) and not node.astext():
        return ""
    text = "".join(map(_inline, node.children))
    if isinstance(node, nodes.reference) and node.get("refuri", text) != text:
        return f"[{text}]({node['refuri']})"
    if isinstance(node, nodes.footnote_reference | nodes.citation_reference):
        return f"[{text}]"
    if role := isinstance(node, nodes.problematic) and re.fullmatch(r"(?s):([\w:]+):`(.*)`", text):
        name, _, target = role[2].removesuffix(">").rpartition("<")
        return f"[{name.strip()}]({target})" if role[1] in ("doc", "ref") else f"`{role[2]}`"
    mark = next((mark for kind, mark in _MARKS.items() if isinstance(node, kind)), "")
    return f"{mark}{text}{mark}"
