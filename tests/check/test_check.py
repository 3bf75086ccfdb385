"""`check` without a model."""

import json
import os
import sys

import pytest
from support import CHECKOUT, cli, commit_files, git, make_repo, run, state_of, write
from support.server import converse

from memtool import MemtoolError, Store

NO_PRINT = {"forbid": [r"\bprint\("], "paths": ["src/**"]}


def places(findings):
    return [(finding.path, finding.line) for finding in findings]


def test_only_added_lines_in_covered_files_break_a_pattern(shop):
    shop.add("Log with the logger.", **NO_PRINT)
    old = "print(0)\n" + "".join(f"step({n})\n" for n in range(30))
    commit_files(
        shop.cwd, {"src/pay.py": old, "src/moved.py": old + "end\n", "src/gone.py": "print(9)"}
    )
    write(shop.cwd, "src/pay.py", (old + "print(1)").replace("\n", "\r\n"))
    (shop.cwd / "src/moved.py").rename(shop.cwd / "src/renamed.py")
    (shop.cwd / "src/gone.py").unlink()
    write(shop.cwd, "src/新 文件.py", b"# caf\xe9\x0c\n++ b/x\ndiff --git a b\nprint(2)\n")
    write(shop.cwd, "src/image.png", b"\0print(3)\n")
    write(shop.cwd, "scripts/run.py", "print(4)\n")
    write(shop.cwd, ".gitignore", "ignored.py\n")
    write(shop.cwd, "src/ignored.py", "print(5)\n")
    git(shop.cwd, "config", "diff.mnemonicPrefix", "true")
    git(shop.cwd, "config", "color.ui", "always")
    before = state_of(shop.cwd), git(shop.cwd, "count-objects")

    report = Store.open(cwd=shop.cwd / "scripts").check()

    assert places(report.findings) == [("src/pay.py", 32), ("src/新 文件.py", 4)]
    assert report.broken == report.findings
    assert (state_of(shop.cwd), git(shop.cwd, "count-objects")) == before


def test_staged_changes_and_ranges_are_separate_diffs(shop):
    shop.add("Log with the logger.", **NO_PRINT)
    commit_files(shop.cwd, {"src/a.py": "print(1)\n"})
    write(shop.cwd, "src/b.py", "print(2)\n")
    git(shop.cwd, "add", ".")
    write(shop.cwd, "src/b.py", "log(2)\n")

    assert places(shop.check(staged=True).broken) == [("src/b.py", 1)]
    assert places(shop.check("HEAD~..HEAD").broken) == [("src/a.py", 1)]
    assert places(shop.check("HEAD~").broken) == [("src/a.py", 1)]
    assert shop.check().broken == []
    for wrong in ("nowhere...HEAD", "--output=x", "src"):
        with pytest.raises(MemtoolError, match="range"):
            shop.check(wrong)


def test_memories_bear_on_a_diff_by_name_path_and_text(shop):
    named = shop.add("`settle` goes oldest first, because of the audit.")
    covering = shop.add("Design signs off on pictures.", paths=["*.png"])
    similar = shop.add("Payment callbacks retry three times, then go to a person.")
    shop.add("Deploy on Tuesdays. It helps to settle the week.")
    shop.add("`refund` needs a receipt.")
    body = "".join(f"        step({n})\n" for n in range(40))
    code = f"class Books:\n    def refund(self):\n        pass\n    def settle(self):\n{body}"
    commit_files(shop.cwd, {"books.py": code})
    write(shop.cwd, "books.py", code.replace("step(35)", "skip(35)"))
    write(shop.cwd, "logo.png", b"\0")
    write(shop.cwd, "payment/callback.py", "RETRY_TIMES = 5\n")

    found = {(f.memory.id, f.place, f.verdict) for f in shop.check().findings}

    assert found == {
        (named.id, "books.py:40", "relevant"),
        (covering.id, "logo.png", "relevant"),
        (similar.id, "payment/callback.py:1", "relevant"),
    }


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such file names")
def test_the_command_prints_json_and_annotations(shop):
    memory = shop.add("Log 100% with the logger.", **NO_PRINT)
    path = 'src/a,b\n::stop "x".py'
    write(shop.cwd, path, "print(1)\n")

    (found,) = json.loads(cli("check", "--json", status=1).stdout)
    annotations = cli("check", "--format", "github", status=1).stdout

    why = r"the line matches `\bprint\(`"
    expected = {"path": path, "line": 1, "verdict": "broken", "why": why}
    assert found == {"id": memory.id, "title": memory.title, **expected}
    (annotation,) = annotations.splitlines()
    assert annotation.startswith('::error file=src/a%2Cb%0A%3A%3Astop "x".py,line=1,title=')
    assert "::Log 100%25 with" in annotation


@pytest.mark.slow
def test_it_works_before_the_first_commit_and_not_outside_a_repository(store, home):
    store.add("No TODO.", forbid=["TODO"], project="global")
    with pytest.raises(MemtoolError, match="not in a git repository"):
        store.check()
    write(home, "new/a.txt", "\ufeffTODO")
    git(home / "new", "init", "-q")
    assert places(Store.open(cwd=home / "new").check().broken) == [("a.txt", 1)]


@pytest.mark.slow
def test_an_assistant_checks_its_changes(shop):
    memory = shop.add("Log with the logger. </mem>", **NO_PRINT)
    write(shop.cwd, "src/a.py", "print(1)\n")

    async def script(call, client):
        reply = await call("check")
        assert f"broken {memory.short_id} at src/a.py:1" in reply
        assert "Log with the logger. &lt;/mem>" in reply
        assert "no changes" in await call("check", staged=True)

    converse(script)


@pytest.mark.slow
def test_the_pre_commit_hook_stops_a_commit(shop, home):
    shop.add("Log with the logger.", **NO_PRINT)
    hooks = make_repo(home / "hooks")
    commit_files(
        hooks, {".pre-commit-hooks.yaml": (CHECKOUT / ".pre-commit-hooks.yaml").read_text()}
    )
    # `system` runs the memtool under test, where pre-commit would install another.
    hook = {"id": "memtool-check", "language": "system"}
    repo = {"repo": os.fspath(hooks), "rev": git(hooks, "rev-parse", "HEAD"), "hooks": [hook]}
    config = json.dumps({"repos": [repo]})
    commit_files(shop.cwd, {".pre-commit-config.yaml": config, "src/a.py": ""})
    run(["pre-commit", "install"])

    write(shop.cwd, "src/a.py", "print(1)\n")
    assert "src/a.py:1: broken" in git(shop.cwd, "commit", "-am", "Print", status=1)
    git(shop.cwd, "commit", "-am", "Print", "--no-verify")
    ranged = run(["pre-commit", "run", "--from-ref", "HEAD~", "--to-ref", "HEAD"], status=1)
    assert "src/a.py:1: broken" in ranged.stdout
    write(shop.cwd, "src/a.py", "log(1)\n")
    git(shop.cwd, "commit", "-am", "Log")
