"""The recipe in docs/ci.md, run as it is written there."""

import json
import re
import sys
import sysconfig

import pytest
import yaml
from support import CHECKOUT, commit_files, git, run, write
from support.clones import bare

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(sys.platform == "win32", reason="the recipe is for a POSIX shell"),
]


def from_page(title):
    page = (CHECKOUT / "docs/ci.md").read_text(encoding="utf-8")
    return re.search(rf'(?s)```\w+ title="{re.escape(title)}"\n(.*?)```', page)[1]


def test_a_new_machine_checks_a_pull_request_and_serves_an_agent(shop, home):
    url = bare(home / "memories.git")
    shop.store_add("team", url)
    rule = shop.add("Log with the logger.", forbid=[r"print\("], pinned=True)
    shop.share(rule.id, store="team")
    shop.add("I dislike imports.", forbid=["import"], pinned=True)
    shop.sync()
    script = from_page("ci/memtool.sh")
    commit_files(shop.cwd, {".memtool.yaml": f"team: {url}\n", "ci/memtool.sh": script})

    machine = home.parent / "machine"
    checkout = machine / "work"
    git(home, "clone", "-q", shop.cwd, checkout)
    git(checkout, "checkout", "-q", "--detach")
    commit_files(checkout, {"pay.py": "import os\nprint(1)\n"})
    remote_before = git(url, "for-each-ref")
    # memtool itself is built and installed. To save a minute, pip finds its dependencies there.
    program = {"base": machine / ".memtool-program"}
    packages = sysconfig.get_path("purelib", "venv", program)
    write(packages, "dependencies.pth", sysconfig.get_path("purelib"))
    env = {
        "HOME": str(machine),
        "GITHUB_BASE_REF": "main",
        "MEMTOOL_SOURCE": str(CHECKOUT),
        "MEMORY_TOKEN": "not-a-real-token",
        "HF_HUB_OFFLINE": "1",
    }

    def shell(commands, **options):
        return run(["bash", "-ec", commands], cwd=checkout, env=env, **options).stdout

    workflow = yaml.safe_load(from_page(".github/workflows/memory.yml"))
    log = shell(workflow["jobs"]["check"]["steps"][-1]["run"], status=1)
    (annotation,) = re.findall("(?m)^::.*", log)
    assert annotation.startswith("::error file=pay.py,line=2,")
    login = shell("git credential fill", stdin="protocol=https\nhost=github.com\n\n")
    assert "password=not-a-real-token" in login
    assert "not-a-real-token" not in (machine / ".gitconfig").read_text()

    shell(from_page("agent setup"))
    settings = json.loads((machine / ".claude/settings.json").read_text())
    hook = settings["hooks"]["SessionStart"][0]["hooks"][0]["command"]
    assert ".memtool-program" in hook
    event = {"hook_event_name": "SessionStart", "session_id": "one", "cwd": str(checkout)}
    reply = shell(hook, stdin=json.dumps(event))
    assert "Log with the logger." in reply
    assert "dislike" not in reply
    assert git(url, "for-each-ref") == remote_before
