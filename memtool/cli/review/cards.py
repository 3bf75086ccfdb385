"""How candidates, and what became of them, are shown."""

import click

from memtool.cli import output
from memtool.format.memory import Memory
from memtool.inbox import decisions
from memtool.inbox.candidates import Candidate
from memtool.text import shorten


def heading(first: Candidate) -> str:
    return output.style(decisions.heading(first), bold=True, underline=True)


def card(candidate: Candidate) -> str:
    """Return the lines that show a candidate, with the memories that it may replace numbered."""
    memory = candidate.memory
    facts = output.style("  ".join(decisions.facts(candidate)), dim=True)
    lines = [f"{output.style(memory.short_id, fg='yellow')}  {facts}"]
    for line in output.plain(memory.full_text).splitlines():
        if line:
            lines.append(f"  {line}")
    for line in decisions.details(candidate):
        lines.append(output.style(f"  {line}", dim=True))
    for number, other in enumerate(candidate.similar, 1):
        relation = output.style(decisions.relation(candidate, other), fg="red")
        where = f"{other.short_id} ({other.place}, {other.updated[:10]})"
        described = output.plain(f"{where}: {shorten(other.full_text, 300)}")
        lines.append(f"  {number}. {relation} {described}")
    for warning in decisions.warnings(candidate):
        lines.append(output.style(f"  {warning}", fg="magenta", bold=True))
    return "\n".join(lines)


def report(verb: str, memory: Memory) -> None:
    line = f"{verb} {memory.short_id} in {memory.place}"
    if verb == "accepted":
        for old in memory.supersedes:
            line += f", replacing {old[:8]}"
    click.echo(output.plain(line))


def report_left_for_team(memory: Memory) -> None:
    """Say why accepting many candidates at once has left this one out."""
    output.say(
        f"{memory.short_id} still waits, as it would go to the team store {memory.store}; "
        f"`memtool review` shows it"
    )
