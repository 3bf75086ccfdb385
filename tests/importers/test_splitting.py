"""Splitting a page of rules loses no line, and parts no act from the negation that governs it."""

import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, write

from memtool.importers import rules
from memtool.importers.report import Report
from memtool.importers.source import SourceFile

# NEG becomes a word of its own for each shape, and must be in every memory with one of its ACTs.
# Each WORD becomes a word that must only be somewhere.
GOVERNED = [
    "Never NEG do any of these:\n\n- ACT the branch\n- ACT the hooks",
    "Never NEG do any of these.\n* ACT the branch\n* ACT the hooks",
    "Under no NEG circumstances may\nanyone at all:\n- ACT the branch\n- ACT the hooks",
    "We NEG regret each one.\n\n- ACT the branch\n- ACT the hooks",
    "1. WORD first.\n2. Never NEG do these:\n- ACT the branch\n- ACT the hooks\n3. WORD last.",
    "1. Never NEG:\n  - ACT the branch\n  - ACT the hooks",
    "- WORD the tests\n- Never NEG:\n  - ACT the branch\n    - ACT the hooks",
    "- WORD the tests\n- **Never NEG**\n- ACT the branch\n- ACT the hooks",
    "Do:\n- WORD the tests\nDon't NEG:\n- ACT the branch\n- ACT the hooks",
    "**Forbidden NEG**\n\n- ACT the branch\n\nACT the hooks.",
    "**Never NEG**\n\n**Git**\n\n- ACT the branch\n\n**Hooks**\n\n- ACT the hooks",
    "The following are NEG banned.\n\nACT the branch.\n\nACT the hooks.",
    "Never NEG do these:\n\n---\n\n- ACT the branch\n\n```sh\nACT\n```\n\n- ACT the hooks",
    "Never NEG do these:\n\n- ACT the branch\n\nAlso:\n\n- ACT the hooks",
    "> Do not NEG run:\n\n    ACT\n\n| a | b |\n|---|---|\n| ACT | ACT |",
    "Never NEG do the following:\n\n#### Git\n\n- ACT the branch\n\n#### Hooks\n\nACT the hooks.",
    "#### Never NEG\n\n##### Git\n\n- ACT the branch\n\nACT the hooks.",
    "- ACT the branch\n- ACT the hooks\n\nNone of the above is NEG allowed.",
    "```sh\nACT\n```\n\nNever NEG do this.",
    "<never-NEG>\n- ACT the branch\n\n#### Hooks\n\nACT the hooks.\n</never-NEG>",
    "严禁 NEG 以下操作\n\n- ACT 推送到主分支\n- ACT 跳过所有的检查",
    "不要 NEG：\n• ACT 推送到主分支\n• ACT 跳过所有的检查",
]
PLAIN = [
    *("WORD is a rule.", "- WORD the one\n- WORD the other", "1. WORD\n2. WORD", "WORD:", "WORD"),
    *("**WORD**", "```\n# WORD\n```", "---", "<!-- WORD\nWORD -->", "![WORD](a.png)", "@WORD.md"),
]
SCRAPS = [
    *("- ", "  - WORD", "# WORD", "### WORD", "```", "    WORD", "> WORD", "| WORD | b |", "|-|-|"),
    *("<!--", "-->", "<x>", "</x>", "===", "", "\t", "2. WORD", "- WORD:", "WORD。", "[WORD]: x"),
]


def read(home, text):
    report = Report()
    source = SourceFile(write(home, "CLAUDE.md", text), "CLAUDE.md", text, report)
    return [note.text for note in rules.read(source, []).entries], report


def numbered(text):
    numbers = itertools.count()
    return re.sub("WORD", lambda _: f"w{next(numbers)}w", text)


def assert_every_line_is_somewhere(text, memories, report):
    reported = {n for remark in report.skipped for n in range(remark.line, remark.last_line + 1)}
    kept = " ".join(memories)
    for n, line in enumerate(text.split("\n"), 1):
        assert n in reported or all(word in kept for word in re.findall(r"[wan]\d+[wan]", line))


@pytest.mark.slow
@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.sampled_from(["", "", "# CLAUDE.md", "## WORD", "### WORD"]),
            st.sampled_from(GOVERNED + PLAIN),
        ),
        max_size=6,
    )
)
def test_no_act_loses_its_negation(home, shapes):
    text = numbered(
        "# Rules\n\n"
        + "\n\n".join(
            f"{heading}\n\n{shape}".replace("NEG", f"n{n}n").replace("ACT", f"a{n}a")
            for n, (heading, shape) in enumerate(shapes)
        )
    )
    memories, report = read(home, text)
    assert_every_line_is_somewhere(text, memories, report)
    for memory in memories:
        assert all(f"n{n}n" in memory for n in re.findall(r"a(\d+)a", memory)), text


@pytest.mark.slow
@settings(max_examples=300)
@given(st.lists(st.sampled_from(SCRAPS + PLAIN), max_size=12))
def test_every_line_is_in_a_memory_or_in_the_report(home, lines):
    text = numbered("\n".join(["WORD", *lines]))
    assert_every_line_is_somewhere(text, *read(home, text))


@pytest.mark.parametrize(
    "text",
    [
        "# CLAUDE.md: what never to do\n\n- push to the main branch\n- skip the commit hooks",
        "---\ndescription: Things never to do\n---\n# Git\n\n- push to the main branch",
    ],
)
def test_a_title_or_description_that_negates_is_kept(home, text):
    memories, _ = read(home, text)
    assert memories
    assert all("never" in memory for memory in memories)


def test_labels_badges_and_contents_are_no_memories(home):
    text = "[![CI](a.svg)](b)\n\n## TOC\n- [Git](#git)\n\n## Git\n\n**Notes:**\n\n## Never use eval"
    memories, report = read(home, text)
    assert memories == ["Never use eval"]
    assert [remark.line for remark in report.skipped] == [1, 3, 6, 8]


def test_a_forbidden_act_is_given_with_its_never(store, home):
    text = "# Git\n\n1. Be brief.\n2. Never do any of these:\n- push straight to the main branch\n"
    store.import_path(write(home, "CLAUDE.md", text))
    assert "Never do any" in cli("inject", "should I push straight to the main branch?").stdout


def test_an_introduction_leads_the_sections_inside_it(home):
    intro = "Nunca hagas lo siguiente"
    memories, _ = read(home, f"{intro}.\n\n## Git\n\nSubir a main.")
    assert memories == [f"{intro}.", f"{intro} / Git: Subir a main."]


@pytest.mark.parametrize(
    "body",
    [
        "- ログを貼り付ける\n- テストを飛ばす\n\n上記はすべて避けること。",
        "- Subir a main.\n- Editar a mano.\n- Nada de lo anterior está permitido.",
        "1. Stop the worker.\n2. Migrate.\n\nThen:\n\n3. Start it again.",
        "Read the [guide\nto releases](a.md).\nIgnore its second half.",
    ],
)
def test_a_section_stays_whole_under_a_title_that_states_no_rule(store, home, body):
    file = write(home, "CLAUDE.md", f"## Deploy\n\n{body}")
    (memory,) = store.import_path(file, dry_run=True).added
    assert memory.text.endswith(body)
    assert memory.title.startswith("Deploy")
    assert "main" not in memory.title


@pytest.mark.parametrize(
    ("before", "after"),
    [("Verboten ist dies.\n\n", ""), ("", "\nAlles Verboten.\n"), ("", "- Alles Verboten.\n")],
)
def test_a_long_section_is_given_as_a_passage_that_keeps_its_meaning(store, home, before, after):
    items = [f"- Das Werkzeug nummer{n} ohne Freigabe benutzen\n" for n in range(120)]
    items[60] = "- Kubernetes Cluster von Hand neu starten\n"
    store.import_path(write(home, "CLAUDE.md", f"## Betrieb\n\n{before}{''.join(items)}{after}"))
    block = store.recall("Kubernetes Cluster von Hand neu starten").block
    assert all(words in block for words in ("Betrieb", "Kubernetes", "Verboten"))
    assert "nummer20 " not in block
    small = store.recall("Kubernetes Cluster von Hand neu starten", budget=200).block
    assert "Betrieb" in small
    assert "Kubernetes" not in small
