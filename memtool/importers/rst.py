"""Convert reStructuredText to Markdown, so that one set of readers serves both."""

import json
import re
import textwrap
from typing import NamedTuple

from docutils import frontend, nodes, utils
from docutils.parsers import rst

from memtool.errors import MemtoolError

_PEP_HEADER = re.compile(
    r"""
    \s*
    (?P<fields>
        (?: [A-Z][\w-]*: .* \n        # `Key: value`
            (?: [ \t]+ \S .* \n )*    # and the indented lines that continue it,
        ){3,}                         # three times or more
    )
    \s* \n
    """,
    re.VERBOSE,
)
# The key and the value of one of those fields.
_PEP_FIELD = re.compile(r"^(\S+?):(.*(?:\n[ \t].*)*)", re.MULTILINE)
_COMMENT = re.compile(
    r"""
    \.\. ( $ | [ ]+
        (?! [_\[|] )   # not a link target, a footnote or a substitution
        (?! .*:: )     # not a directive
    )
    """,
    re.VERBOSE,
)
# One of Sphinx's roles, such as :ref:`the guide <guide>`, which docutils does not know.
_ROLE = re.compile(r":(?P<name>[\w:]+):`(?P<content>.*)`", re.DOTALL)
_INLINE_MARKS = {nodes.literal: "`", nodes.strong: "**", nodes.emphasis: "*"}


class Converted(NamedTuple):
    """`comment_lines` are the lines of the original, from 1, whose comments were left out."""

    markdown: str
    comment_lines: list[int]


def to_markdown(text: str, label: str) -> Converted:
    """Convert a document. The `Key: value` lines that a PEP opens with become a YAML header."""
    header, text = _split_pep_header(text)
    try:
        body = _children(_parse(text, label), depth=0)
    except RecursionError:
        raise MemtoolError("it is nested too deeply", "flatten it", label) from None
    comment_lines = []
    for number, line in enumerate(text.split("\n"), 1):
        if _COMMENT.match(line):
            comment_lines.append(number)
    return Converted(header + body, comment_lines)


def _split_pep_header(text: str) -> tuple[str, str]:
    """Return the opening fields as a YAML header, and the text with their lines left empty."""
    opening = _PEP_HEADER.match(text)
    if not opening:
        return "", text
    header = "---\n"
    for key, value in _PEP_FIELD.findall(opening["fields"]):
        quoted = json.dumps(" ".join(value.split()), ensure_ascii=False)
        header += f"{key}: {quoted}\n"
    header += "---\n"
    return header, "\n" * opening[0].count("\n") + text[opening.end() :]


def _parse(text: str, label: str) -> nodes.document:
    settings = frontend.get_default_settings(rst.Parser)
    settings.file_insertion_enabled = False
    settings.raw_enabled = False
    settings.syntax_highlight = "none"
    # Sphinx's own markup is no error here, so nothing is printed and nothing stops the parser.
    settings.report_level = 5
    settings.halt_level = 5
    # For a longer line, docutils would give an empty document without a word.
    for number, line in enumerate(text.split("\n"), 1):
        if len(line.expandtabs()) > settings.line_length_limit:
            cause = f"a line may hold at most {settings.line_length_limit:,} characters"
            raise MemtoolError(cause, "wrap it", label, number)
    document = utils.new_document(label, settings)
    rst.Parser().parse(text, document)
    return document


def _children(parent: nodes.Element, depth: int, separator: str = "\n\n") -> str:
    """Return the Markdown for a node's children. `depth` counts the sections around them."""
    blocks = []
    for child in parent.children:
        blocks += _blocks(child, depth)
    return separator.join(block for block in blocks if block)


def _blocks(node: nodes.Node, depth: int) -> list[str]:
    """Return the Markdown blocks for one node."""
    if not isinstance(node, nodes.Element) or isinstance(node, nodes.Invisible):
        return []
    if isinstance(node, nodes.section):
        return [_children(node, depth + 1)]
    if isinstance(node, nodes.title) and isinstance(node.parent, nodes.section):
        return [f"{'#' * min(depth, 6)} {_inline(node)}"]
    if isinstance(node, nodes.literal_block | nodes.doctest_block):
        return [_code_block(node)]
    if isinstance(node, nodes.system_message):
        return _unparsed_text(node)
    if isinstance(node, nodes.bullet_list | nodes.enumerated_list | nodes.field_list):
        return [_list(node, depth)]
    if isinstance(node, nodes.table):
        return _table(node)
    if isinstance(node, nodes.Admonition | nodes.block_quote):
        return [_quotation(node, depth)]
    if isinstance(node, nodes.TextElement):
        return [_inline(node)]
    if isinstance(node, nodes.definition_list_item):
        return [_children(node, depth, separator="\n")]
    return [_children(node, depth)]


def _code_block(node: nodes.Element) -> str:
    code = node.astext()
    fence = "~~~~" if "```" in code else "```"
    return f"{fence}\n{code}\n{fence}"


def _unparsed_text(message: nodes.system_message) -> list[str]:
    """Keep as code what docutils could not read, which it quotes in its message."""
    blocks = []
    for quoted in message.findall(nodes.literal_block):
        is_directive = quoted.astext().startswith("..")
        if is_directive or message["type"] in ("ERROR", "SEVERE"):
            blocks.append(_code_block(quoted))
    return blocks


def _list(node: nodes.Element, depth: int) -> str:
    items = []
    for number, item in enumerate(node.children, node.get("start", 1)):
        assert isinstance(item, nodes.Element)
        marker = "- "
        if isinstance(node, nodes.enumerated_list):
            marker = f"{number}. "
        if isinstance(item, nodes.field):
            text = _children(item, depth, separator=": ")
        else:
            text = _children(item, depth)
        items.append(marker + textwrap.indent(text, " " * len(marker)).lstrip())
    return "\n".join(items)


def _table(table: nodes.table) -> list[str]:
    """Return a table's caption, if it has one, and the table."""
    captions = [_inline(child) for child in table.children if isinstance(child, nodes.title)]
    rows = []
    for row in table.findall(nodes.row):
        rows.append([" ".join(cell.astext().split()) for cell in row])
    rows.insert(1, ["---"] * len(rows[0]))
    lines = [f"| {' | '.join(cells)} |" for cells in rows]
    return [*captions, "\n".join(lines)]


def _quotation(node: nodes.Element, depth: int) -> str:
    """Return a quotation, or an admonition such as `.. warning::` as `> Warning: …`."""
    text = _children(node, depth)
    if node.tagname not in ("admonition", "block_quote"):
        text = f"{node.tagname.title()}: {text}"
    return textwrap.indent(text, "> ", predicate=lambda line: True)  # empty lines too


def _inline(node: nodes.Node) -> str:
    """Return the Markdown for the text inside a block."""
    if not isinstance(node, nodes.Element):
        return node.astext()
    if isinstance(node, nodes.target | nodes.system_message) and not node.astext():
        return ""
    text = "".join(_inline(child) for child in node.children)
    if isinstance(node, nodes.reference) and node.get("refuri", text) != text:
        return f"[{text}]({node['refuri']})"
    if isinstance(node, nodes.footnote_reference | nodes.citation_reference):
        return f"[{text}]"
    if isinstance(node, nodes.problematic):
        return _sphinx_role(text)
    for node_type, mark in _INLINE_MARKS.items():
        if isinstance(node, node_type):
            return f"{mark}{text}{mark}"
    return text


def _sphinx_role(text: str) -> str:
    """Return `:doc:` and `:ref:` as links, other roles as code, and any other text as it is."""
    role = _ROLE.fullmatch(text)
    if not role:
        return text
    if role["name"] not in ("doc", "ref"):
        return f"`{role['content']}`"
    words, _, target = role["content"].removesuffix(">").rpartition("<")
    return f"[{words.strip()}]({target})"
