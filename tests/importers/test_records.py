import pytest
from support import commit_files, git, make_repo, texts, write

from memtool.importers import records, replacements
from memtool.importers.report import Report
from memtool.importers.source import SourceFile


def record(status, title="A choice"):
    return f"# {title}\n\n## Status\n\n{status}\n\n## Decision\n\nWe do it.\n"


def read(home, **contents):
    """Records by number, linked, without a store."""
    found = []
    for name, text in contents.items():
        file = write(home, f"adr/000{name[1:]}-choice.md", text)
        found.append(records.read(SourceFile(file, file.name, text, Report())))
    pairs = replacements.mark_superseded(found)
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
        "# A\n\n**Status**\n\n{}\n\n## Context\n\nText.",
        "# A\n\n| Status | Date |\n|---|---|\n| :tada: {} | 2026-03-02 |\n",
        "<!-- Status: Rejected -->\n## A\n\n_Status_: {}\n\nText.",
        record("- [ ] Rejected\n- [x] {}"),
        "# 甲\n\n## 一、状态 (Status)\n\n{}（2021年3月2日）\n\n## 背景\n\n正文。",
        "# 甲\n\n状态：{}\n\n## 背景\n\n正文。",
    ],
)
def test_the_status_wherever_it_is_written(home, form):
    expected = {
        "active": ["Accepted", "Approved", "Final", "已采纳"],
        "candidate": ["Pending", "DRAFT", "on hold", "proposed", "Review"],
        "archived": [
            "Deprecated",
            "Rejected",
            "Reverted by [12](https://example.com/12)",
            "已废弃",
        ],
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


@pytest.mark.slow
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


@pytest.mark.parametrize(
    "status",
    [
        "Accepted, but later reverted",
        "Accepted (rolled back in 2021)",
        "Accepted. No longer applies.",
        "Accepted\n\nThis decision was reverted in May.",
        "Implemented, then removed in v3",
        "已采纳，后回滚",
    ],
)
def test_a_decision_that_was_taken_back(home, status):
    assert read(home, r1=record(status))[0] == ["archived"]


def test_a_status_in_the_title_or_in_a_notice(home):
    notice = "# B\n\n> **This ADR has been superseded by ADR-1.**\n\nStatus: Accepted"
    found = read(home, r1="# [DEPRECATED] A\n\nText.", r2=notice, r3="# C (open source)\n\nText.")
    assert found[0] == ["archived", "superseded", "active"]


@pytest.mark.parametrize("status", ["Parked for Q3", "Accepted | Rejected", "{pick one}", "看情况"])
def test_an_unknown_status_waits_for_review(store, home, status):
    report = store.import_path(write(home, "adr/0001-a.md", record(status)))
    assert (report.added[0].status, store.list()) == ("candidate", [])
    assert status in report.warnings[0].reason


def note_of(home, text, name="0001-a-choice.md"):
    return records.read(SourceFile(write(home, f"adr/{name}", text), name, text, Report()))


@pytest.mark.parametrize(
    "written",
    [
        "Date: March 3rd, 2018",
        "* Date: Saturday, 3 Mar. 2018 (revised 2020-01-01)",
        "**Decided on:** 2018/3/3",
        "## Date\n\n03-Mar-2018",
        "日期：2018年3月3日",
        "## Status\n\nAccepted on 2018-03-03\n\nSuperseded by X on 2017-01-01",
        "## Changelog\n\n* 2019-02-11: Revised\n* 2018-03-03: First draft",
    ],
)
def test_the_date_however_it_is_written(home, written):
    note = note_of(home, f"# A\n\n{written}\n\n## Decision\n\nSince 2001-01-01, we do it.")
    assert note.fields["created"] == "2018-03-03"


def test_an_undated_record_has_the_date_of_its_first_commit(store, home):
    repo = make_repo(home / "shop")
    write(repo, "doc/adr/0001-a.md", record("Accepted"))
    git(repo, "add", ".")
    git(repo, "commit", "-m", "Decide", "--date=2018-05-05T10:00:00+02:00")
    git(repo, "mv", "doc", "docs")
    commit_files(repo, {"docs/adr/20200926-b.md": record("Accepted", "B")})
    created = [memory.created for memory in store.import_path(repo).added]
    assert created == ["2018-05-05T10:00:00+02:00", "2020-09-26"]


@pytest.mark.parametrize(
    ("text", "title", "opening"),
    [
        (
            "<!-- lint -->\n# 1. Queue\n\n## Context\n\nRest.\n\n## Decision\n\n"
            "<!-- say it -->\nWe will never:\n\n* poll\n\n* block\n",
            "Queue",
            "We will never:\n* poll\n* block",
        ),
        (
            "# Orders\n\n## Considered Options\n\n* Rest.\n\n## Decision Outcome\n\n"
            "Chosen option: Postgres.\n\n### Consequences\n\n* Good",
            "Orders",
            "Chosen option: Postgres.",
        ),
        ("Flags\n=====\n\nRest.\n\n**Decision:** Buy them.", "Flags", "**Decision:** Buy them."),
        (
            "- Start Date: 2014-03-11\n\n# Summary\n[s]: #s\n\nHide it.\n\n# Why\n\nRest.",
            "a choice",
            "Hide it.",
        ),
        (
            "# ADR-5：会话\n\n## 背景\n\nRest.\n\n## 三、决策\n\n存入 Redis。",
            "会话",
            "存入 Redis。",
        ),
        ("# A\n\nDate: 2020-01-01\n\n## Context\n\nRest.\n\n## B\n\nDo it.", "A", "B:\nDo it."),
    ],
)
def test_the_decision_comes_first_under_the_records_own_title(home, text, title, opening):
    note = note_of(home, text)
    first, _, rest = note.text.partition("\n\n")
    assert (note.fields["title"], first) == (title, opening)
    assert "Rest." in rest
    assert "<!--" not in note.text


def test_templates_by_name_or_title(store, home):
    for name in (
        "XX-ADR-0000-template.md",
        "adr.template.md",
        "template-minimal.rst",
        "决策模板.md",
    ):
        write(home, f"adr/{name}", record("Approved", name))
    write(home, "adr/blank.md", record("Approved", "ADR {NUMBER}: {TITLE}"))
    write(home, "adr/0007-email-template.md", record("Approved", "One email template"))
    assert [m.title for m in store.import_path("adr").added] == ["One email template"]
    write(home, "architecture/adr.template.md", record("{pick one}", "Blank form"))
    assert store.import_path("architecture").added == []


def test_a_password_or_a_picture_costs_only_its_line(store, home):
    lines = ["password: !secret door_camera_password", "DB_PASSWORD=hunter2x9;tail"]
    picture = f"[fig]: <data:image/png;base64,{'QUJD' * 400_000}>"
    text = record("Accepted") + "\n".join(["```", *lines, "```", "", picture, "", "The end."])
    report = store.import_path(write(home, "adr/0001-a.md", text))
    (memory,) = report.added
    assert memory.text.startswith("We do it.")
    assert "The end." in memory.text
    assert not any(gone in memory.text for gone in ("hunter2", "tail", "QUJD"))
    assert {12, 15} <= {remark.line for remark in report.skipped}


PEP = """PEP: 333
Title: Gateway
  interface
Status: Final
Created: 07-Dec-2003
Superseded-By: 3333

Abstract
========

Call ``start`` as :func:`run` does.

Details
=======

Never do these:

* block

.. include:: private.txt

.. raw:: html
   :file: private.txt

.. a remark
"""


def test_restructured_text(store, home):
    write(home, "peps/private.txt", "Not for the store.")
    write(home, "peps/pep-0333.rst", PEP.replace(" private", f" {home}/peps/private"))
    later = "=====\nNewer\n=====\n\n:Status: Accepted\n:Date: 2010/9/26\n\nDecision\n****\n\nGo on."
    write(home, "peps/pep-3333.rst", "\ufeff" + later.replace("\n", "\r\n"))
    report = store.import_path("peps")
    old, new = report.added
    assert (old.title, old.created, old.superseded_by) == (
        "Gateway interface",
        "2003-12-07",
        [new.id],
    )
    assert old.text.startswith(
        "Call `start` as `run` does.\n\n# Details\n\nNever do these:\n\n- block"
    )
    assert "Not for the store" not in old.text
    assert "peps/pep-0333.rst:25" in [remark.place for remark in report.skipped]
    assert (new.title, new.status, new.created) == ("Newer", "active", "2010-09-26")
    assert new.text.startswith("Go on.\n\n")


@pytest.mark.parametrize(
    ("top", "status"),
    [
        ("## Tila\n\nHylätty", "candidate"),
        ("- **Tila**: Hylätty\n- Päivä: 2024-01-02", "candidate"),
        ("| Tila | Hylätty |\n|---|---|\n| Päivä | 2024-01-02 |", "candidate"),
        ("## Tila\n\nAccepted", "active"),
        ("Päivä: 2024-01-02", "active"),
    ],
)
def test_a_record_in_any_language_opens_with_its_decision(store, home, top, status):
    text = (
        f"# Jono\n\n{top}\n\n## Tausta\n\nTyöt ovat liian hitaita ja kasautuvat.\n\n"
        "## Vaihtoehdot\n\n- jono\n- säikeet\n\n## Päätös\n\nKäytämme jonoa kaikkiin töihin.\n\n"
        "## Seuraukset\n\nTarvitsemme yhden palvelimen lisää."
    )
    report = store.import_path(write(home, "adr/0001-jono.md", text), dry_run=True)
    (memory,) = report.added
    assert memory.text.startswith("Päätös:\nKäytämme jonoa")
    assert memory.status == status
    assert ("Hylätty" in (memory.reason or "")) == (status == "candidate")
