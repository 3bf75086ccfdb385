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
    memory = candidate.memory
    facts = output.style("  ".join(decisions.facts(candidate)), dim=True)
    lines = [
        f"{output.style(memory.short_id, fg='yellow')}  {facts}",
        *(f"  {line}" for line in output.plain(memory.full_text).splitlines() if line),
        *(output.style(f"  {line}", dim=True) for line in decisions.details(candidate)),
    ]
    for number, other in enumerate(candidate.similar, 1):
        relation = output.style(decisions.relation(candidate, other), fg="red")
        text = shorten(" ".join(other.full_text.split()), 300)
        where = f"{other.short_id} ({other.place}, {other.updated[:10]})"
        lines.append(f"  {number}. {relation} {output.plain(f'{where}: {text}')}")
    return "\n".join(lines)


def report(verb: str, memory: Memory) -> None:
    replaced = "".join(f", replacing {old[:8]}" for old in memory.supersedes if verb == "accepted")
    click.echo(output.plain(f"{verb} {memory.short_id} in {memory.place}{replaced}"))
