"""Which command lines run a memory's `commands`."""

import pytest

from memtool.inject.shell import runs


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("gh pr create --fill", "gh pr create"),
        ("cd app && GH_TOKEN=x  gh  pr create", "gh pr create"),
        ("make lint; git push | tail -1", "git push"),
        ("make lint\ngit \\\n  push", "git push"),
        ("sudo -u deploy timeout 30s env A=1 /usr/bin/git push", "git push"),
        ("git -C 'my app' push origin main --force", "git push --force"),
        ("uv run --locked pytest -q", "pytest"),
        ("uv run pytest -q", "uv run pytest"),
        ("python3 -m pytest", "pytest"),
        ("pnpm --filter web test:e2e", "pnpm test"),
        ("bash -lc 'cd app && terraform apply'", "terraform apply"),
        ('echo "now at $(git rev-parse HEAD)"', "git rev-parse"),
        ("if true; then (npm publish); fi", "npm publish"),
        ("find . -name '*.o' | xargs -n 1 rm -rf", "rm -rf"),
        ("./gradlew build", "gradlew build"),
        ("cat <<EOF > notes && git push\nhello\nEOF", "git push"),
        ("Git.exe push", "git push"),
    ],
)
def test_a_command_is_found(line, command):
    assert runs(line, command)


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("gh pr created", "gh pr create"),
        ("gh pr list", "gh pr create"),
        ("echo gh pr create", "gh pr create"),
        ("sudo echo git push", "git push"),
        ('git commit -m "lint; git push later"', "git push"),
        ("git commit -m push", "git push"),
        ("git stash push", "git push"),
        ("git push --force-with-lease", "git push --force"),
        ("git commit -F - <<'EOF'\ngit push is next\nEOF", "git push"),
        ("ls  # then; git push", "git push"),
        ("echo '$(git push)'", "git push"),
        ("git push", ""),
        ("'" * 30_000, "git push"),
    ],
)
def test_other_text_is_no_command(line, command):
    assert not runs(line, command)
