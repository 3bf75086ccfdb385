import re
import runpy

import pytest
from support import CHECKOUT, make_repo, run
from support.guide import Reader


def blocks(page, language):
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_commands_run(model, home, page):
    """Installing and testing are left to .ci/run."""
    (home / ".claude").mkdir()
    script = re.sub(r"(?m)^scripts/uv .*", "", "".join(blocks(page, "sh")))
    assert "<mem " in run(["bash", "-ec", script], cwd=make_repo(home / "checkout")).stdout


@pytest.mark.slow
def test_one_person_follows_the_guide(model, home):
    reader = Reader(home)
    reader.follow("index.md")
    for page in ("day", "true", "rules", "privacy"):
        reader.follow(f"guide/{page}.md")


@pytest.mark.slow
def test_a_team_follows_the_guide_for_a_week(model, home):
    Reader(home).follow("guide/team.md")


def test_the_python_example_runs(model, store):
    (example,) = blocks("docs/python.md", "python")
    assert "five times" in run(["python", "-c", example]).stdout


def test_the_references_are_current():
    for page, write in runpy.run_path(str(CHECKOUT / "scripts/references.py"))["PAGES"].items():
        written = (CHECKOUT / "docs" / page).read_text(encoding="utf-8")
        assert written == write(), "run scripts/references.py"
