import pytest
from support import texts, write

from memtool.importers import decisions, replacements
from memtool.importers.report import Report
from memtool.importers.source import Source


def record(status, title="A choice"):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Decision\n\nWe do it.\n"


def read(home, **contents):
    """Records by number, linked, without a store."""
    found = []
    for name, text in contents.items():
        file = write(home, f"adr/000{name[1:]}-choice.md", text)
        found.append(decisions.read(Source(file, file.name, text, Report())))
    pairs = replacements.resolve(found)
    numbers = dict(zip(found, contents, strict=True))
    return [note.status for note in found], {(numbers[old], numbers[new]) for old, new in pairs}


@pytest.mark.parametrize(
    "form",
    [
        record("{}"),
        record("Proposed → {}"),
        record("**{}** on 2026-03-02"),
        record("2026-01-01 Proposed\n\n2026-03-02 {}"),
        "---\nStatus: {}\n---\n# A\n\nText.\n\n---\nstatus: rejected\n---\n",
        "# A\n\n* Status: {}\n* Deciders: the team\n\n## Options\n\n* Status: rejected\n",
        "# A\n\n**Date:** 2026-03-02. **Status:** {}\n\nText.",
        "# A\n\n| Field | Value |\n|---|---|\n| **Status** | {} |\n| Owner | x |\n",
        "# A\n\n| Status | {} |\n|---|---|\n| Owner | x |\n",
        "# A\n\n| Date | Status |\n|---|---|\n| 2026-03-02 | {} |\n",
        "# A\n\n## Status: {}\n\n## Context\n\nText.",
        "# 甲\n\n状态：{}\n\n## 背景\n\n正文。",
    ],
)
def test_the_status_wherever_it_is_written(home, form):
    expected = {
        "active": ["Accepted", "Approved", "已采纳"],
        "candidate": ["Pending", "DRAFT", "on hold", "proposed"],
        "archived": ["Deprecated", "Rejected", "已废弃"],
        "superseded": ["Superseded", "Superceded by ADR-99"],
    }
    for status, words in expected.items():
        for word in words:
            assert read(home, r1=form.format(word))[0] == [status], word


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (record("Superseded by [7. Part two, amended](0002-choice.md)"), record("Accepted")),
        (record("Accepted\n\nSuperceded by ADR-0002"), record("Accepted")),
        (record("~~Accepted~~ Superseded by #2 on 2026-03-01"), record("Accepted")),
        (record("Superseded by [ADR-2](0002-renamed.md)"), record("Accepted")),
        (record("Superseded by\n[the next](./0002-choice.md)"), record("Accepted")),
        (record("Superseded by 0002-choice.md"), record("Accepted")),
        (record("已被 ADR-0002 取代"), record("已接受")),
        ("---\nstatus: superseded by ADR-0002\n---\n# A\nText.", "# B\nText."),
        ("---\nsuperseded-by: 2\n---\n# A\nText.", "# B\nText."),
        ("# A\n\n- Status: Superseded\n- Superseded by: [[0002-choice]]", "# B\nText."),
        (record("Accepted", "2. Wrong number"), record("accepted; supersedes 1", "1. Wrong too")),
        (record("Accepted"), record("Accepted (supersedes ADR 001)")),
        (record("Accepted"), record("Accepted") + "\n## Links\n\n* Supercedes [x](0001-choice.md)"),
        (record("Accepted"), record("Accepted\n\nSupersedes:\n\n- [A](0001-choice.md)")),
        (record("Accepted"), "---\nsupersedes: [0001-choice.md]\n---\n# B\nText."),
        (record("Accepted"), "# B\n\n| Status | Accepted |\n|--|--|\n| Supersedes | ADR-1 |"),
    ],
)
def test_a_replacement_noted_in_either_file(home, old, new):
    assert read(home, r1=old, r2=new) == (["superseded", "active"], {("r1", "r2")})


@pytest.mark.parametrize(
    "text",
    [
        record("Partly superseded by ADR-2"),
        record("Accepted, partially superseded by ADR-2"),
        record("Superseded in part by ADR-2"),
        record("Superseded by ADR-2 (in part)"),
        record("Accepted\n\nAmended by [2](0002-choice.md)"),
        record("Accepted\n\nSuperseded by: N/A"),
        record("Accepted\n\nSuperseded by: —\nSupersedes: none"),
        record("Accepted. It may be superseded by ADR-2 one day."),
        record("Accepted\n\nSupersedes part of ADR-2"),
        record("Accepted\n\nProposed by the platform team.\nRejected options are listed below."),
        record("Accepted\n\nSuperseded by:\nDate: 2026-03-02"),
        record("Accepted\n\nSupersedes: ADR-2, section 4"),
        "---\nstatus: accepted\n---\n---\nstatus: superseded by 2\n---\n# A\nText.",
        "# A\n\nText.\n\n---\nstatus: superseded by 2\n---\n",
        record("部分被 ADR-2 取代"),
        "---\nstatus: accepted\nsuperseded_by: null\n---\n# A\nText.",
        "# A\n\nCVS was superseded by 2 tools.\n\n## Context\n\nSuperseded by ADR-2 is a phrase.",
        "# A\n\n```\nStatus: Superseded by ADR-2\n```\n",
    ],
)
def test_what_stays_active(home, text):
    assert read(home, r1=text, r2=record("Accepted")) == (["active", "active"], set())


def test_a_proposal_replaces_nothing_yet(home):
    found = read(home, r1=record("Accepted"), r2=record("Proposed; supersedes ADR-1"))
    assert found == (["active", "candidate"], set())


def test_a_folder_arrives_archived_and_linked(store, home):
    for name, text in {
        "0001-mysql.md": record("Accepted", "9. Use MySQL").replace("\n", "\nDate: 2020/1/5\n", 1),
        "0002-mongo.md": record("Accepted", "Use Mongo"),
        "0003-postgres.md": record("Accepted\n\nSupersedes 1 and 2", "Use Postgres"),
        "0004-use-template-engine.md": record("Accepted", "Use a template engine"),
        "0000-template.md": record("Proposed", "Name"),
        "adr-template.md": record("Proposed", "Name"),
        "README.md": "- [1](0001-mysql.md)",
    }.items():
        write(home, f"doc/adr/{name}", text)
    report = store.import_path("doc/adr")
    assert len(report.skipped) == 3
    assert {m.title for m in store.list()} == {"Use Postgres", "Use a template engine"}
    old, other, new = (store.show(f"use-{name}") for name in ("mysql", "mongo", "postgres"))
    assert old.path == "memories/global/archived/use-mysql.md"
    assert (old.created, old.type, old.source) == ("2020-01-05", "decision", "adr/0001-mysql.md")
    assert old.superseded_by == other.superseded_by == [new.id]
    assert new.supersedes == [old.id, other.id]


def test_a_reviewed_proposal_does_not_come_back(store, home):
    for n in (1, 2):
        write(home, f"adr/000{n}-a.md", record("Proposed", f"Plan {n}"))
    accepted, rejected = store.import_path("adr").added
    store.accept(accepted.id)
    store.reject(rejected.id)
    assert store.import_path("adr").unchanged == 2
    assert (texts(store.list()), store.review()) == ([accepted.text], [])


def test_a_later_record_replaces_one_imported_before(store, home):
    first = write(home, "adr/0001-a.md", record("Accepted", "Use MySQL"))
    (old,) = store.import_path("adr").added
    write(home, "adr/0002-b.md", record("Accepted; supersedes ADR-1", "Use Postgres"))
    (new,) = store.import_path("adr").added
    assert store.show(old.id).superseded_by == [new.id]
    assert store.import_path(first).updated == []
    assert texts(store.list()) == [new.text]
