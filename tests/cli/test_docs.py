import re
import runpy

import pytest
from support import CHECKOUT, make_repo, run


def blocks(page, language):
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)


@pytest.mark.parametrize("page", ["README.md", "README.zh.md", "docs/index.md"])
def test_the_commands_run(model, home, page):
    """Installing and testing are left to .ci/run."""
    script = "".join(block for block in blocks(page, "sh") if "scripts/uv" not in block)
    assert "<mem " in run(["bash", "-ec", script], cwd=make_repo(home / "checkout")).stdout


def test_the_python_example_runs(model, store):
    (example,) = blocks("docs/python.md", "python")
    assert "five times" in run(["python", "-c", example]).stdout


def test_the_references_are_current():
    for page, write in runpy.run_path(str(CHECKOUT / "scripts/references.py"))["PAGES"].items():
        written = (CHECKOUT / "docs" / page).read_text(encoding="utf-8")
        assert written == write(), "run scripts/references.py"
