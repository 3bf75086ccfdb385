"""The command line for checking a diff against the memories."""

import os
import sys

import click

from memtool.api import Store
from memtool.check.findings import BROKEN, Finding
from memtool.cli import output
from memtool.cli.options import command

_EXIT_BROKEN = 1
_EXIT_UNFINISHED = 2


@command("check", "check", "check --staged", "check origin/main...HEAD --format github")
@click.argument("range", required=False)
@click.option("--staged", "--cached", is_flag=True, help="Check what the next commit would change.")
@click.option("--no-model", is_flag=True, help="Do not ask the language model.")
@click.option(
    "--format",
    type=click.Choice(["text", "github"], case_sensitive=False),
    default="text",
    help="`github` prints annotations for GitHub Actions.",
)
def check_command(
    store: Store, range: str | None, staged: bool, no_model: bool, format: str
) -> None:
    """Check a diff against the memories.

    RANGE is read as `git diff` reads it. The default is the uncommitted changes, with new files.
    It exits 1 if a memory is broken, and 2 if none is but the model could not finish.
    """
    if staged and not range:
        range = _pre_commit_range()
        staged = range is None
    report = store.check(range, staged=staged, model=not no_model)

    if format == "github":
        output.show(report, *map(_annotation, report.findings))
    else:
        output.show_styled(report, *map(_lines, report.findings))
    if report.unfinished:
        output.say(report.summary)
    else:
        output.hint(report.summary)

    if report.broken:
        sys.exit(_EXIT_BROKEN)
    if report.unfinished:
        sys.exit(_EXIT_UNFINISHED)


def _pre_commit_range() -> str | None:
    """Return the range of `pre-commit run --from-ref --to-ref`, under which nothing is staged."""
    start = os.environ.get("PRE_COMMIT_FROM_REF")
    end = os.environ.get("PRE_COMMIT_TO_REF")
    if start and end:
        return f"{start}...{end}"
    return None


def _lines(finding: Finding) -> str:
    colour = "red" if finding.verdict == BROKEN else "cyan"
    verdict = output.style(finding.verdict, fg=colour)
    short_id = output.style(finding.memory.short_id, fg="yellow")
    place = output.plain(finding.place.replace("\n", "\\n"))
    title = output.plain(finding.memory.title)
    return f"{place}: {verdict} {short_id} {title}\n    {output.plain(finding.why)}"


def _annotation(finding: Finding) -> str:
    """Return a workflow command of GitHub Actions, which no text in the finding can end."""
    level = "error" if finding.verdict == BROKEN else "notice"
    properties = [f"file={_escape_property(finding.path)}"]
    if finding.line is not None:
        properties.append(f"line={finding.line}")
    properties.append(f"title=Memory {finding.memory.short_id} is {finding.verdict}")
    message = _escape_message(f"{finding.memory.title}\n{finding.why}")
    return f"::{level} {','.join(properties)}::{message}"


def _escape_message(text: str) -> str:
    return text.replace("%", "%25").replace("\r", "%0D").replace("\n", "%0A")


def _escape_property(text: str) -> str:
    return _escape_message(text).replace(":", "%3A").replace(",", "%2C")
