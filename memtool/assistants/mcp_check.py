"""The MCP tool with which an assistant checks its changes before it commits them."""

from collections.abc import Sequence
from typing import Annotated

from mcp.server import MCPServer
from mcp.types import ToolAnnotations
from pydantic import Field

from memtool.assistants.mcp_hooks import Request
from memtool.assistants.mcp_review import Opener
from memtool.check.findings import Report
from memtool.inject.escaping import as_text
from memtool.text import shorten

_MAX_FINDINGS = 15
_MAX_CHARACTERS = 600  # of a memory's text


def register(server: MCPServer, opened: Opener) -> None:
    annotations = ToolAnnotations(read_only_hint=True, open_world_hint=False)

    @server.tool(annotations=annotations, structured_output=False)
    def check(
        ctx: Request,
        range: Annotated[str | None, Field(description="Such as main...HEAD")] = None,
        staged: bool = False,
    ) -> str:
        """Before a commit, list the memories that the uncommitted changes break or bear on."""
        remarks: list[str] = []
        with opened(ctx) as store:
            report = store.using(notify=remarks.append).check(range, staged=staged)
        return _reply(report, remarks)


def _reply(report: Report, remarks: Sequence[str]) -> str:
    lines = [report.summary]
    quoted_ids = set()
    for finding in report.findings[:_MAX_FINDINGS]:
        memory = finding.memory
        lines.append(f"{finding.verdict} {memory.short_id} at {finding.place}: {finding.why}")
        if memory.id not in quoted_ids:
            quoted_ids.add(memory.id)
            lines.append(f"  {shorten(memory.full_text, _MAX_CHARACTERS)}")
    if len(report.findings) > _MAX_FINDINGS:
        lines.append(f"and {len(report.findings) - _MAX_FINDINGS} more; `memtool check` lists all")
    lines += [f"Note: {remark}" for remark in remarks]
    return as_text("\n".join(lines))
