"""Which command lines run a memory's `commands`."""

import pytest

from memtool.inject import shell, spellings


def runs(line, command, folder="/work", **options):
    found = shell.commands_in(line, str(folder))
    is_run = any(spellings.matches(run, command, str(folder), **options) for run in found)
    assert not is_run or spellings.possible([command], line)
    return is_run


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
        ("git push -uf origin main", "git push --force"),
        ("git push --force", "git push -f"),
        ("git push origin +main", "git push --force"),
        ("git push origin HEAD:main --forc", "git push --force origin main"),
        ("git push >/dev/null 2>&1 -f", "git push --force"),
        ("make && git push 2>&1 -f | tail", "git push --force"),
        ("\\git 'push' \"--force\"", "git push --force"),
        ("F=--force; git push $F", "git push --force"),
        ("git commit -nm wip", "git commit --no-verify"),
        ("rm -fr uploads", "rm -rf uploads"),
        ("rm -R -f -- tmp ./uploads/", "rm -rf uploads"),
        ("rm --recursive --force /srv/app/uploads/*", "rm -rf uploads"),
        ("rm -rf {cache,uploads}", "rm -rf uploads"),
        ("rm -rf /*", "rm -rf /"),
        ("terraform apply --auto-approve", "terraform apply -auto-approve"),
        ("deploy --env prod", "deploy --env=prod"),
        ("python3.12 ./wsgi.py", "python wsgi.py"),
        ("unheard-of --flag x git push", "git push"),
        ("docker compose exec api alembic upgrade head", "alembic upgrade"),
        ("ssh box 'cd app && sudo git push'", "git push"),
        ("nix-shell --run='git push'", "git push"),
        ('sh -c "bash -c \\"git push\\""', "git push"),
        ("bash <<'EOF'\ngit push\nEOF", "git push"),
        ("echo 'git push' | sh", "git push"),
        ("for b in a b; do git push origin $b; done", "git push"),
        ("echo `git push`", "git push"),
        ("true && " * 3000 + "git push", "git push"),
        ("git push -f 'unclosed", "git push --force"),
        ("if ($?) { git push --force }", "git push -f"),
        ("& 'C:\\Program Files\\Git\\git.exe' push `\n -f", "git push --force"),
        ("Remove-Item -Recurse -Force .\\uploads", "rm -rf uploads"),
        ("try { echo a } finally { git push -f }", "git push --force"),
        ("$out = git push -f", "git push --force"),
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
        ("git push --force-with-lease --follow-tags", "git push -f"),
        ("git push origin fix && rm -f x", "git push --force"),
        ("git branch -d old", "git branch -D"),
        ("rm -rf uploads-old", "rm -rf uploads"),
        ("rm -rf build", "rm -rf /"),
        ("grep -r 'git push' docs", "git push"),
        ('gh pr create --body "then git push"', "git push"),
        ("git push", ""),
        ("'" * 30_000, "git push"),
    ],
)
def test_other_text_is_no_command(line, command):
    assert not runs(line, command)


def test_a_guard_matches_behind_other_arguments():
    assert runs("make clean deploy", "make deploy", is_guard=True)
    assert not runs("git stash push", "git push", is_guard=True)


@pytest.mark.parametrize("line", ["cd uploads && rm -rf .", "rm -rf up*", "rm -rf .", "rm -rf *"])
def test_a_path_is_found_however_it_is_reached(tmp_path, line):
    (tmp_path / "uploads").mkdir()
    assert runs(line, "rm -rf uploads", tmp_path)
    assert not runs("cd build && rm -rf *", "rm -rf uploads", tmp_path)


def test_each_command_has_the_folder_in_which_it_runs(tmp_path):
    (tmp_path / "b").mkdir()
    line = "(cd a; one); two; pushd a; three; popd; four -C b; cd $UNKNOWN; five"
    folders = {run.words[0]: run.folder for run in shell.commands_in(line, str(tmp_path))}
    assert folders["one"] == folders["three"] == str(tmp_path / "a")
    assert folders["two"] == folders["five"] == str(tmp_path)
    assert folders["four"] == str(tmp_path / "b")
