"""What `site build` publishes, what it keeps out, and where it may write."""

import os
import re
import sys
from html import unescape
from urllib.parse import unquote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli, cli_json, commit_files, git, memory_file, run, write
from support.site import AS_TYPED, uid

from memtool import MemtoolError, Store
from memtool.site import out_folder, pages, prose

ACTIVE, ARCHIVED = "memories/global/active", "memories/global/archived"


def everything_in(folder):
    """Every name and text in a site, but for the theme's own files."""
    found = [p for p in folder.rglob("*") if p.is_file() and "assets" not in p.parts]
    return "\n".join(f"{p.name}\n{p.read_text('utf-8', 'ignore')}" for p in found).lower()


def article(store, name):
    html = (store.root / "site" / f"{name}.html").read_text(encoding="utf-8")
    return html[html.index('<div class="mt ') : html.index("</article>")]


def words(html):
    return " ".join(unescape(re.sub(r"<[^>]*>", "", html)).split())


@pytest.mark.slow
def test_head_goes_to_a_private_ignored_folder(store, home):
    kept = store.add("Use Postgres")
    write(store.root, kept.path, memory_file("Half typed", id=kept.id))
    done = cli("site", "build")
    assert done.stdout == f"Built 1 memory: {store.root / 'site' / 'index.html'}\n"
    assert "memtool commit" in done.stderr
    assert "half typed" not in everything_in(store.root / "site")
    assert "Use Postgres" in article(store, kept.id)
    assert os.name == "nt" or (store.root / "site").stat().st_mode & 0o777 == 0o700

    git(home, "init", "-q", "project")
    assert cli_json("site", "build", "--out", "project/public")["memories"] == 1
    assert git(home / "project", "status", "--porcelain") == ""


@pytest.mark.parametrize(
    "hiding",
    [{"user": "ann"}, {"session_only": "true", "session": "s1"}, {"status": "candidate"}],
)
@pytest.mark.slow
def test_a_hidden_memory_leaves_no_trace(store, hiding, monkeypatch):
    git(store.root, "config", "user.email", "ann")
    monkeypatch.setenv("MEMTOOL_USER", "ann")
    why = {"reason": "zebra reason"}
    mentions = f"[[Zebra plan]] [[zebra-file|zebra]] [zebra](../active/zebra-file.md) {uid(2)}"
    commit_files(
        store.root,
        {
            f"{ARCHIVED}/before.md": memory_file("Before", id=uid(1), status="superseded", **why),
            "memories/projects/zebra/active/zebra-file.md": memory_file(
                "# Zebra plan\nSee [[after]].",
                **{"id": uid(2), "tags": "[zebra]", "supersedes": f"[{uid(1)}]", **why, **hiding},
            ),
            f"{ACTIVE}/after.md": memory_file("After", id=uid(3), supersedes=f"[{uid(2)}]", **why),
            f"{ACTIVE}/cued.md": memory_file(
                f"# Cued\n```\nmemtool show {uid(2)[:8]}\nless active/zebra-file.md\n```",
                cues="['[[Zebra plan]]']",
                commands="['cat zebra-file.md']",
            ),
            f"{ACTIVE}/rival.md": memory_file("Rival", supersedes=f"[{uid(1)}]"),
            f"{ACTIVE}/see-zebra-plan.md": memory_file(f"See {mentions}", source="zebra-file.md"),
            f"{ACTIVE}/cut.md": memory_file("word " * 13 + "[[Zebra plan|and a long label]]"),
        },
    )
    write(store.root, "inbox/new.md", memory_file("Zebra candidate", status="candidate"))
    trailers = f"Memtool-Id: {uid(1)}\nMemtool-Reason: zebra"
    git(store.root, "commit", "--allow-empty", "--no-verify", "-m", "Zebra", "-m", trailers)
    assert cli_json("site", "build")["memories"] == 6
    published = everything_in(store.root / "site")
    assert "zebra" not in published
    assert uid(2)[:8] not in published
    assert "see (not published)" in published


def test_the_message_of_a_commit_that_changed_a_hidden_memory_is_withheld(store):
    private = {f"{ACTIVE}/private.md": memory_file("Private", user="ann")}
    for text, others, subject in (("1", private, "Zebra"), ("2", {}, "Count to two")):
        for path, content in {f"{ACTIVE}/a.md": memory_file(text, id=uid(1)), **others}.items():
            write(store.root, path, content)
        git(store.root, "add", "-A")
        git(store.root, "commit", "--no-verify", "-m", subject)
    git(store.root, "rm", "-q", *private)
    commit_files(store.root, {})
    store.site_build()
    assert "zebra" not in everything_in(store.root / "site")
    assert "Count to two" in article(store, uid(1))


@pytest.mark.parametrize(("kept", "dropped", "published"), [("ann", "", 0), ("", "ann", 1)])
@pytest.mark.slow
def test_head_decides_when_a_merge_dropped_a_later_change(store, kept, dropped, published):
    def version(text, user):
        fields = {"user": user} if user else {}
        return {f"{ACTIVE}/a.md": memory_file(text, id=uid(1), **fields)}

    commit_files(store.root, version("First", ""))
    git(store.root, "branch", "side")
    commit_files(store.root, version("Kept", kept))
    git(store.root, "checkout", "-q", "side")
    commit_files(
        store.root, version("Dropped", dropped), env={"GIT_COMMITTER_DATE": "4000000000 +0000"}
    )
    git(store.root, "checkout", "-q", "-")
    git(store.root, "merge", "-q", "--no-verify", "-s", "ours", "-m", "Merge", "side")
    assert store.site_build()["memories"] == published


def test_a_replacement_made_with_plain_git_has_its_author_and_subject(store):
    commit_files(store.root, {f"{ACTIVE}/a.md": memory_file("Use cron", id=uid(1))})
    write(store.root, f"{ACTIVE}/a.md", memory_file("Use cron", id=uid(1), status="superseded"))
    write(store.root, f"{ACTIVE}/b.md", memory_file("Use timers", supersedes="[a]"))
    git(store.root, "add", "-A")
    by_bob = ("--author=Bob <bob@example.com>", "--date=2026-06-07T12:00")
    git(store.root, "commit", "-nm", "Cron hides failures", *by_bob)
    store.site_build()
    assert "Cron hides failures2026-06-07 · changed by Bob" in words(article(store, uid(1)))


def test_a_shallow_clone_publishes_nothing_that_may_have_been_rejected(store, home):
    store.reject(store.add("Zebra idea", status="candidate").id)
    store.add("Use Postgres")
    git(home, "clone", "-q", "--depth=1", store.root.as_uri(), "shallow")
    done = cli("site", "build", env={"MEMTOOL_HOME": str(home / "shallow")})
    assert ("Built 1 memory" in done.stdout, "--unshallow" in done.stderr) == (True, True)
    assert "zebra" not in everything_in(home / "shallow" / "site")


def test_a_candidate_is_published_once_it_has_been_live(store):
    accepted, restored = (store.add(text, status="candidate") for text in ("Use tabs", "Lint it"))
    store.accept(accepted.id)
    store.archive(accepted.id)
    store.reject(restored.id)
    store.restore(restored.id)
    assert store.site_build()["memories"] == 2


def test_user_adds_only_that_users_own(store):
    for name in ("ann", "bob"):
        Store.open(user=name).add(f"Secret of {name}")
    Store.open(user="ann", session="s1").add("Passing thought", session_only=True)
    cli("site", "build", "--user", "Ann")
    published = everything_in(store.root / "site")
    assert "secret of ann" in published
    assert "includes the private memories of ann" in published
    assert "secret of bob" not in published
    assert "passing thought" not in published
    store.site_build()
    assert "secret of ann" not in everything_in(store.root / "site")


@pytest.mark.slow
def test_a_site_covers_one_store_in_its_language(store):
    team = store.root / "stores" / "team"
    git(store.root, "clone", "-q", ".", team)
    commit_files(
        team,
        {f"{ACTIVE}/a.md": memory_file("Shared rule"), "config.yaml": "format: 1\nlanguage: zh\n"},
    )
    store.add("Personal habit")
    assert cli_json("site", "build", "--store", "team")["path"] == str(team / "site")
    store.site_build()
    theirs, ours = everything_in(team / "site"), everything_in(store.root / "site")
    assert ("shared rule" in theirs, "personal habit" in theirs) == (True, False)
    assert ("shared rule" in ours, "personal habit" in ours) == (False, True)
    assert ("最近变更" in theirs, "recent changes" in theirs) == (True, False)


@pytest.mark.slow
def test_only_what_a_build_wrote_is_removed(store, home):
    memory = store.add("Use Postgres")
    thesis = write(home, "documents/thesis.md", "years of work")
    for out in (thesis.parent, thesis, store.root, store.root / ACTIVE / "new"):
        with pytest.raises(MemtoolError, match="--out"):
            store.site_build(out)
    assert os.listdir(thesis.parent) == ["thesis.md"]

    out = home / "public"
    store.site_build(out)
    write(out, "CNAME", "mine")
    git(store.root, "rm", "-q", memory.path)
    commit_files(store.root, {})
    store.site_build(out)
    assert "postgres" not in everything_in(out)
    write(out, "global.html", "mine too")
    store.add("Use SQLite")
    with pytest.raises(MemtoolError, match=r"global\.html.*no build wrote"):
        store.site_build(out)

    store.site_build()
    assert out_folder.erase(store.repo) == [out, store.root / "site"]
    assert set(os.listdir(out)) == {".gitignore", ".memtool-site", "CNAME", "global.html"}
    assert "sqlite" not in everything_in(store.root / "site")


@pytest.mark.slow
def test_listings_are_paged_and_every_link_leads_somewhere(store, monkeypatch):
    monkeypatch.setattr(pages, "PER_PAGE", 2)
    tags = ["[c]", "[C]", "[c++]", "[c#, index]", "[重试 🙂]", "['../x', '?']"]
    commit_files(
        store.root,
        {
            f"memories/projects/My App/active/{n} #?.md": memory_file(
                f"Rule {n}", tags=tag, type="decision", expires="2020-01-01" if n else "2999-01-01"
            )
            for n, tag in enumerate(tags)
        },
    )
    store.site_build()
    folder, linked = store.root / "site", set()
    built = {page.name for page in folder.glob("*.html")} - {"404.html"}
    for name in built:
        linked |= set(map(unquote, re.findall(r'href="([^"]+)"', article(store, name[:-5]))))
    assert built - linked <= {f"{n}.html" for n in pages.NAVIGATION.values()}
    assert linked <= built
    assert re.findall(r"Rule \d", article(store, "tag-c")) == ["Rule 0", "Rule 1"]
    assert "Page 3 of 3" in article(store, "timeline.3")


def test_the_home_page_names_what_needs_attention(store):
    replacing = {"supersedes": f"[{uid(1)}]"}
    commit_files(
        store.root,
        {
            f"{ARCHIVED}/old.md": memory_file("Old", id=uid(1), status="superseded", reason="cost"),
            f"{ACTIVE}/b.md": memory_file("Plan B", id=uid(2), reason="cost", **replacing),
            f"{ACTIVE}/c.md": memory_file("Plan C", id=uid(3), reason="speed", **replacing),
            f"{ACTIVE}/gone.md": memory_file("Freeze", expires="2020-01-01"),
            f"{ACTIVE}/lost.md": memory_file("# Lost\n[[nowhere]]"),
        },
    )
    store.add("Trial", expires="3d")
    store.site_build()
    assert words(article(store, "index")).endswith(
        "Disputed Plan B Plan C Expired Freeze Expiring soon Trial Links that lead nowhere Lost"
    )
    notice, chain = article(store, uid(3)).split("mt-columns")
    assert re.findall("<q>(.*?)</q>", notice) == ["speed", "cost"]
    assert re.findall("<q>(.*?)</q>", chain) == ["speed"]
    assert re.findall("<q>(.*?)</q>", article(store, uid(1))) == ["cost", "speed"]


@pytest.mark.slow
def test_long_chains_are_cut_and_cycles_end(store):
    def replaced(n, successor):
        fields = {"id": uid(n), "status": "superseded", "superseded_by": f"[{uid(successor)}]"}
        return f"{ARCHIVED}/{n}.md", memory_file(f"Step {n}", **fields)

    chain = dict([*(replaced(n, n + 1) for n in range(1, 20)), replaced(31, 32), replaced(32, 31)])
    commit_files(store.root, {**chain, f"{ACTIVE}/last.md": memory_file("Last", id=uid(20))})
    store.site_build()
    first = words(article(store, uid(1)))
    assert "Current: Last" in first
    assert re.search(r"Step 7 [^S]* More steps Last", first)
    assert "Step 32" in article(store, uid(31))


@pytest.mark.parametrize(
    "text",
    AS_TYPED,
)
def test_text_is_shown_as_typed(text):
    for source in (text, f"`{text}`", f"```mermaid\n{text}\n```"):
        rendered = prose.render(source, "", lambda target: None)
        assert words(rendered.html) == rendered.plain == text


@pytest.mark.parametrize(
    ("text", "html"),
    [
        ("**Note:** use **`uv`**, not ~~pip~~.", "<strong>Note:</strong> use <strong><code>uv"),
        ("请**不要**这样", "请<strong>不要</strong>这样"),
        ("It is *not* ~~safe~~", "<em>*not*</em> <s>safe</s>"),
        ("* one\n* 2 3 4", "<li>one</li>\n<li>2 3 4</li>"),
        ("> quoted\n\n* * *", "</blockquote>\n<hr>"),
        ("a | b\n--|--\n[[x|y]] | `c|d`", '<a href="x.html" rel="noopener noreferrer">y</a></td>'),
        ("a | b\n--|--\nc | d | e", "c | d | e"),
        ("1. a\n5. b", '<li value="5">b'),
        ("见[[x]]", '见<a href="x.html"'),
    ],
)
def test_formatting_that_is_plainly_meant_is_kept(text, html):
    assert html in prose.render(text, "", lambda target: f"{target}.html").html


@settings(max_examples=300)
@given(st.text("ab1\\/.^$?{}&;_*", min_size=1, max_size=12).filter(lambda s: "**" not in s))
@pytest.mark.slow
def test_a_pattern_in_a_sentence_loses_no_character(pattern):
    text = f"Match {pattern} and {pattern}."
    assert words(prose.render(text, "", lambda target: None).html) == text


PIECES = ["<", ">", '"', "[", "]", "[[", "]]", "(", ")", "![", "](", "|", "`", "\n", " ", "*", "x"]
PIECES += ["<img src=x onerror=y>", "javascript:", "https://example.com/", "a.md", "&#106;"]


@settings(max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=25).map("".join))
def test_no_text_gives_a_tag_that_runs_or_fetches(text):
    html = prose.render(text, "", lambda target: None).html
    for tag in re.findall(r"<([^>]*)>", re.sub(r' title="[^"]*"', "", html)):
        link = r'a href="https://[^"]*" rel="noopener noreferrer"|span class="mt-dangling"'
        assert re.fullmatch(rf"/?(a|p|br|hr|em|strong|code|pre|ul|li|blockquote|span)|{link}", tag)


@pytest.mark.slow
def test_the_stores_configuration_is_used_and_stays_offline(store):
    config = "\ufeffsite_name: 团队\r\ntheme: material\r\nextra_css: [look.css, ../x]\r\n"
    config += "repo_url: https://github.com/example/store\r\nplugins: [search, {offline: {}}]\r\n"
    commit_files(store.root, {"mkdocs.yml": config, "look.css": "h1 { color: red }"})
    store.site_build()
    home = (store.root / "site" / "index.html").read_text(encoding="utf-8")
    assert "<title>Home - 团队</title>" in home
    assert "https://" not in home
    assert "md-search" not in home
    assert (store.root / "site" / "look.css").read_text() == "h1 { color: red }"


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("site_name: a\ntheme: b: c\n", "mkdocs.yml:2"),
        ("site_name：团队\n", "key: value"),
        ("theme: nonesuch\n", "nonesuch"),
        ("theme: [a]\n", "wrong shape"),
    ],
)
@pytest.mark.slow
def test_a_bad_configuration_is_named_and_the_old_site_stays(store, config, cause):
    store.site_build()
    before = everything_in(store.root / "site")
    write(store.root, "mkdocs.yml", config)
    with pytest.raises(MemtoolError, match=cause):
        store.site_build()
    assert everything_in(store.root / "site") == before


def test_a_configuration_from_a_remote_waits_for_trust(store, home):
    hook = f"open({str(home / 'ran')!r}, 'w')"
    git(home, "clone", "-q", store.root, "other")
    commit_files(
        home / "other", {"mkdocs.yml": "site_name: x\nhooks: [hook.py]\n", "hook.py": hook}
    )
    git(store.root, "pull", "-q", home / "other")
    assert "memtool trust" in cli("site", "build", status=1).stderr
    assert not (home / "ran").exists()


@pytest.mark.slow
def test_plain_mkdocs_builds_the_same_pages_from_the_sources(store, home):
    memory = store.add("# <i>A</i> *b*\n\nList<String>\n\n```\n*a*\n\n    <b>\n```\n\n- _x_")
    store.site_build()
    cli("site", "build", "--sources", "--out", "project")
    run([sys.executable, "-m", "mkdocs", "build", "--strict"], cwd=home / "project")
    for name in ("index.html", f"{memory.id}.html"):
        ours, plain = (f / "site" / name for f in (store.root, home / "project"))
        assert plain.read_bytes().split() == ours.read_bytes().split()


@pytest.mark.slow
def test_replacements_of_one_day_are_in_order_on_the_timeline(store):
    files = {f"{ACTIVE}/3.md": memory_file("Plan 3", id=uid(3), supersedes=f"[{uid(2)}]")}
    for n in (1, 2):
        fields = {"id": uid(n), "status": "superseded", "superseded_by": f"[{uid(n + 1)}]"}
        files[f"{ARCHIVED}/{n}.md"] = memory_file(f"Plan {n}", **fields)
    commit_files(store.root, files)
    store.site_build()
    assert [*dict.fromkeys(re.findall(r"Plan (\d)", article(store, "timeline")))] == ["3", "2", "1"]


@pytest.mark.slow
def test_a_single_sentence_is_shown_once(store):
    plain, linked = store.add("Use tabs."), store.add("Read [the guide](https://example.com)")
    store.site_build()
    assert words(article(store, plain.id)).count("Use tabs") == 1
    assert 'href="https://example.com"' in article(store, linked.id)
