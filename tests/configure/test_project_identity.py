"""Two repositories are one project only on proof."""

import shutil

import pytest
from support import cli, cli_json, commit_files, git, hooks, make_repo, memory_file, texts, write
from support.clones import bare, clone, sync_all
from support.conversations import append, claude_records, talk

from memtool import MemtoolError, Store


def at(folder, store=None, **options):
    return Store.open(store and store.root, cwd=folder, **options)


def seen_from(folder, store=None):
    return sorted(texts(at(folder, store).list()))


def copy_of(template, folder, origin=None):
    git(template, "clone", "-q", template, folder)
    git(folder, "remote", *(("set-url", "origin", origin) if origin else ("remove", "origin")))
    return folder


def root_commit(folder):
    return git(folder, "rev-list", "--max-parents=0", "HEAD")


def test_copies_of_a_template_stay_apart_before_and_after_they_get_remotes(store, home):
    starter = make_repo(home / "starter", "git@example.com:oss/starter.git")
    shop, clinic = (copy_of(starter, home / name) for name in ("shop", "clinic"))
    at(shop).add("Of the shop")
    assert seen_from(clinic) == seen_from(starter) == []
    at(clinic).add("Of the clinic")
    for folder in (shop, clinic):
        git(folder, "remote", "add", "origin", f"git@example.com:me/{folder.name}.git")
        git(folder, "remote", "add", "upstream", "git@example.com:oss/starter.git")
    at(shop).add("Of the shop again")
    assert seen_from(clinic) == ["Of the clinic"]
    assert seen_from(shop) == ["Of the shop", "Of the shop again"]
    assert seen_from(starter) == []


def test_a_copied_folder_is_apart_and_a_renamed_one_is_not(store, home):
    at(make_repo(home / "shop")).add("Of the shop")
    shutil.copytree(home / "shop", home / "copy")
    assert seen_from(home / "copy") == []
    assert seen_from((home / "shop").rename(home / "renamed")) == ["Of the shop"]


def test_a_clone_of_a_folder_or_of_a_bare_repository_is_the_same_project(store, home):
    shop = make_repo(home / "shop")
    git(home, "clone", "-q", "--bare", shop, "shop.git")
    for source, name in ((shop, "one"), (home / "shop.git", "two")):
        git(home, "clone", "-q", source, name)
    at(home / "two").add("Shared")
    assert seen_from(shop) == seen_from(home / "one") == ["Shared"]


@pytest.mark.parametrize("origin", ["git@example.com:me/shop.git", "git@example.com:acme/store"])
def test_a_fork_or_a_rename_is_apart_and_the_user_is_told_once(store, home, origin):
    shop = make_repo(home / "shop", "git@example.com:acme/shop.git")
    at(shop).add("Payment callbacks retry three times.")
    other = copy_of(shop, home / "other", origin)
    first, second = (hooks.prompt("callbacks", cwd=str(other), session=s) for s in "ab")
    assert "memtool project link shop" in first.notice
    assert (first.context, second.notice) == ("", "")
    assert "memtool project link shop" in cli("status", cwd=other).stdout
    cli("project", "link", "shop", cwd=other)
    assert seen_from(other) == seen_from(shop) == ["Payment callbacks retry three times."]
    assert "project link" not in cli("status", cwd=other).stdout


def test_a_second_remote_proves_nothing(store, home):
    one, two = (make_repo(home / n, f"git@example.com:a/{n}.git") for n in ("one", "two"))
    three = make_repo(home / "three")
    for folder in (one, two, three):
        git(folder, "remote", "add", "kit", "git@example.com:a/kit.git")
    at(one).add("One")
    at(three).add("Three")
    assert seen_from(two) == seen_from(make_repo(home / "kit", "git@example.com:a/kit.git")) == []
    assert "a/kit" not in git(store.root, "log", "-p")


def test_a_port_tells_servers_apart_but_not_ssh_from_https(store, home):
    one, two = (
        make_repo(home / p, f"ssh://git@example.com:{p}/team/app") for p in ("2222", "2223")
    )
    at(one).add("One")
    assert seen_from(two) == []
    assert seen_from(copy_of(one, home / "web", "https://example.com/team/app.git")) == ["One"]


def test_a_new_repository_in_an_old_ones_folder_is_new(store, home):
    git(home, "init", "-q", "new")
    at(home / "new").add("An old experiment")
    shutil.rmtree(home / "new")
    assert seen_from(make_repo(home / "new", "git@example.com:q/else.git")) == []


def test_folders_under_a_dotfiles_repository_are_apart(store, home):
    git(home, "init", "-q")
    git(home, "commit", "-q", "--allow-empty", "-m", "dotfiles")
    for name in ("a/src", "b"):
        (home / name).mkdir(parents=True)
    at(home / "a").add("Of a")
    assert (seen_from(home / "a/src"), seen_from(home / "b"), seen_from(home)) == (["Of a"], [], [])
    at(home / "b").project_link("client")
    at(home / "b").add("Of b")
    assert (seen_from(home / "a"), seen_from(home)) == (["Of a"], [])


def test_a_repository_called_global_is_a_project(store, home):
    folder = make_repo(home / "global")
    there = at(folder)
    there.add("Added here")
    (candidate,) = there.capture(talk(home / "t.jsonl", "We decided to use Kafka for events."))
    there.accept(candidate.memory.id)
    assert (len(seen_from(folder)), seen_from(home)) == (2, [])


@pytest.mark.slow
def test_two_machines_that_first_write_in_namesakes_keep_two_projects(store, home):
    git(home, "config", "--global", "user.email", "tester@example.com")  # both are this user's
    url = bare(home / "remote.git")
    store.sync(remote=url)
    other = clone(url, home / "other")
    ours, theirs = (make_repo(home / n / "api", f"git@example.com:{n}/api") for n in ("x", "y"))
    for each, folder, text in ((store, ours, "Of x"), (other, theirs, "Of y")):
        at(folder, each).add(text)
        by_hand = memory_file(f"{text}, by hand", project="api")
        commit_files(each.root, {"memories/projects/api/active/deploy.md": by_hand})
    waiting = at(theirs, other).propose("Of y, proposed")
    sync_all(store, other)
    other.accept(waiting.id)
    sync_all(other, store)
    for each in (store, other):
        assert seen_from(ours, each) == ["Of x", "Of x, by hand"]
        assert seen_from(theirs, each) == ["Of y", "Of y, by hand", "Of y, proposed"]
        assert each.validate() == []


@pytest.mark.slow
def test_a_repository_that_two_machines_named_differently_reads_both(store, home):
    url = bare(home / "remote.git")
    store.sync(remote=url)
    other, api = clone(url, home / "other"), make_repo(home / "api", "git@example.com:x/api")
    at(api, other).project_link("backend")
    at(api, store).add("One")
    at(api, other).add("Two")
    sync_all(store, other)
    assert seen_from(api, store) == seen_from(api, other) == ["One", "Two"]


def test_a_candidate_outlives_its_folder_and_a_namesake_does_not_get_it(store, home):
    ours, theirs = (make_repo(home / n / "api", f"git@example.com:{n}/api") for n in ("x", "y"))
    git(ours, "worktree", "add", "-q", home / "feature")
    candidates = [at(folder).propose("Both say this") for folder in (home / "feature", theirs)]
    git(ours, "worktree", "remove", home / "feature")
    at(theirs).add("Of y")
    assert {c.memory.project == "api" for c in store.review()} == {True, False}
    at(theirs).accept(candidates[0].id)
    assert (seen_from(ours), seen_from(theirs)) == (["Both say this"], ["Of y"])


def long_talk(home, folder, **extra):
    prompts = [text for n in range(11) for text in (f"Fix part {n} of BLUEHERON", "Done.")]
    return talk(home / f"{folder.name}.jsonl", *prompts, cwd=str(folder), **extra)


def brief(folder):
    return at(folder).inject(start=True).block


def test_a_hand_off_is_for_the_same_repository_and_branch(store, home):
    ours, theirs = (make_repo(home / n / "api", f"git@example.com:{n}/api") for n in ("x", "y"))
    at(theirs).capture(long_talk(home, ours, gitBranch="main"))
    assert "BLUEHERON" in brief(ours)
    assert "BLUEHERON" in brief(copy_of(ours, home / "clone", "https://example.com/x/api"))
    assert brief(theirs) == brief(home) == ""
    git(ours, "switch", "-qc", "other")
    assert brief(ours) == ""


def test_a_hand_off_from_a_plain_folder_stays_there(store, home):
    for name in ("taxes", "scratch"):
        (home / name).mkdir()
    shop = make_repo(home / "shop")
    at(shop).capture(long_talk(home, home / "taxes"))
    assert "BLUEHERON" in brief(home / "taxes")
    assert brief(home / "scratch") == brief(shop) == ""


def test_a_hand_off_is_never_dated_in_the_future(shop, home):
    import os
    import time

    transcript = long_talk(home, home / "shop")
    os.utime(transcript, (time.time() + 365 * 86400,) * 2)
    (handoff,) = shop.capture(transcript)
    assert handoff.memory.created[:10] == time.strftime("%Y-%m-%d")


def test_an_assistant_above_its_repositories_follows_the_files_that_it_touches(store, home):
    app, other = make_repo(home / "code/app"), make_repo(home / "code/other")
    at(app).add("Callbacks retry three times.", paths="pay.py")
    at(app).add("Refunds need a second approval.")
    at(other).add("Refunds of the other project.", paths="pay.py")
    above = {"cwd": str(home / "code")}
    assert hooks.prompt("do refunds need approval", **above).context == ""
    assert hooks.read(app / "pay.py", **above).context.count("<mem ") == 1
    later = hooks.prompt("do refunds need approval", **above).context
    assert "second approval" in later
    assert "other project" not in later


def test_a_conclusion_belongs_to_the_repository_that_was_being_worked_in(store, home):
    app, other = make_repo(home / "code/app"), make_repo(home / "code/other")
    reading = [{"type": "tool_use", "name": "Read", "input": {"file_path": str(app / "README.md")}}]
    said = ("Look at app", reading, "We decided to keep sessions in Redis.")
    first = claude_records(*said, cwd=str(home / "code"))
    moved = claude_records("We decided to use Kafka.", parent=first[-1]["uuid"], cwd=str(other))
    found = store.capture(append(home / "t.jsonl", [*first, *moved]))
    assert [candidate.memory.project for candidate in found] == ["app", "other"]


def test_a_submodule_reads_its_parent_and_writes_to_itself(store, home):
    app, lib = make_repo(home / "app"), make_repo(home / "lib", "git@example.com:x/lib")
    git(app, "-c", "protocol.file.allow=always", "submodule", "add", "-q", lib, "lib")
    at(app).add("Of the parent", paths="lib/README.md")
    at(app / "lib").add("Of the library", paths="/README.md")
    assert seen_from(app / "lib") == ["Of the library", "Of the parent"]
    assert (seen_from(app), seen_from(lib)) == (["Of the parent"], ["Of the library"])
    for folder in (app, app / "lib"):
        assert len(at(folder).inject_files([str(app / "lib/README.md")]).memories) == 2


def first_release_project(store, name, *memories, **identities):
    """A project as commit 3242701 recorded it."""
    folder = f"memories/projects/{name}"
    listed = "".join(f"{key}: [{', '.join(values)}]\n" for key, values in identities.items())
    files = {f"{folder}/active/{text}.md": memory_file(text) for text in memories}
    commit_files(store.root, {f"{folder}/project.yaml": listed, **files})


def test_the_first_releases_links_still_hold(store, home):
    shop = make_repo(home / "shop", "ssh://git@example.com:2222/x/shop")
    web, tool = make_repo(home / "web", "git@example.com:x/web"), make_repo(home / "tool")
    renamed, notes = make_repo(home / "renamed"), write(home, "notes/a", "").parent
    first_release_project(
        *(store, "shop", "kept"),
        remotes=["example.com/x/shop", "example.com/x/web"],
        roots=[root_commit(folder) for folder in (shop, web, tool)],
        folders=[str(notes)],
    )
    first_release_project(store, "solo", "alone", roots=[root_commit(renamed)])
    for folder in (shop, web, tool, notes):
        at(folder).add(f"from-{folder.name}")
    for folder in (shop, web, tool, notes):
        assert len(seen_from(folder)) == 5
    assert seen_from(renamed) == ["alone"]


def test_doctor_finds_a_fused_project_and_split_parts_it(store, home):
    blog = make_repo(home / "blog", "git@example.com:me/blog")
    bank = copy_of(blog, home / "bank", "git@example.com:me/bank")
    remotes = ["example.com/me/blog", "example.com/me/bank"]
    first_release_project(store, "blog", "open", "2fa", remotes=remotes, roots=[root_commit(blog)])

    def findings():
        return [f for f in store.doctor() if f.check == "projects" and f.status != "ok"]

    assert "memtool project split" in findings()[0].fix
    assert len(cli_json("project", "split", "bank", "2fa", cwd=bank)["moved"]) == 1
    assert (seen_from(blog), seen_from(bank), findings()) == (["open"], ["2fa"], [])
    with pytest.raises(MemtoolError, match="already"):
        at(bank).project_split("blog")
