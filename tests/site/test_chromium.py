"""The site in Chromium, served and opened from disk."""

import json
import os
import re
import threading

import pytest
from playwright.sync_api import expect, sync_playwright
from support import cli, commit_files, git, memory_file, write
from support.site import AS_TYPED, IDS, MEMORIES, SEARCHES, SHOP, installed

from memtool import Store

pytestmark = pytest.mark.slow
expect.set_options(timeout=30_000)
from_disk = pytest.mark.parametrize("address", ["from disk"], indirect=True)
served = pytest.mark.parametrize("address", ["served"], indirect=True)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed("chromium"))


@pytest.fixture(params=["served", "from disk"])
def address(request, store):
    """A function that publishes memories and gives the site's address."""

    def publish(memories):
        if memories:
            commit_files(store.root, memories)
        if request.param == "from disk":
            store.site_build()
            return f"{(store.root / 'site').as_uri()}/"
        server = store.site_serve()
        threading.Thread(target=server.serve_forever).start()
        request.addfinalizer(server.server_close)
        request.addfinalizer(server.shutdown)
        return server.url

    return publish


@pytest.fixture
def visit(browser, address):
    """Opens the site. The test fails on a script error, a dialog or a request to anywhere else."""
    faults, contexts = [], []

    def open_site(memories=MEMORIES, *, errors_expected=False, **options):
        base = address(memories)

        def gate(route):
            if route.request.url.startswith(base):
                return route.continue_()
            faults.append(route.request.url)
            return route.abort()

        contexts.append(browser.new_context(**options))
        contexts[-1].route("**/*", gate)
        page = contexts[-1].new_page()
        page.on("pageerror", faults.append)
        if not errors_expected:
            page.on("console", lambda said: said.type == "error" and faults.append(said.text))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.goto(f"{base}index.html")
        return page

    yield open_site
    for context in contexts:
        context.close()
    assert faults == []


def follow(page, name, within="article"):
    page.locator(within).get_by_role("link", name=name).first.click()
    page.wait_for_load_state()


def test_browsing_and_the_chain(visit):
    page = visit()
    follow(page, "shop")
    expect(page.locator("article h2")).to_have_text(["Decisions", "Archive"])
    follow(page, "Retry callbacks for ever")
    expect(page.get_by_role("note")).to_contain_text("superseded")
    expect(page.locator(".mt-chain").locator("strong, q")).to_have_text(
        [
            "Retry callbacks for ever",
            "It flooded the gateway",
            "Retry callbacks ten times",
            "Nobody noticed failures",
            "Three attempts, then a person",
        ]
    )
    follow(page, "Three attempts", within=".mt-notice")
    expect(page.locator("article aside")).to_contain_text("Design review")
    expect(page.get_by_role("note")).to_have_count(0)
    follow(page, "pool", within=".mt-body")
    follow(page, "Three attempts", within=".mt-links")
    follow(page, "#payments")
    expect(page.locator(".mt-title")).to_have_text(["Three attempts, then a person"])
    for tab, count in (("Timeline", 3), ("Archive", 2)):
        follow(page, tab, within=".md-tabs")
        expect(page.locator(".mt-title")).to_have_count(count)


def test_search_in_both_languages_puts_live_memories_first(visit):
    page = visit()
    page.keyboard.press("/")
    page.keyboard.type("retry callbacks\n")
    titles = page.locator("#mt-results .mt-title")
    live, pool = "Three attempts, then a person", "数据库连接池上限是二十"
    expect(titles).to_have_text([live, "Retry callbacks ten times", "Retry callbacks for ever"])
    for query, found in SEARCHES.items():
        page.get_by_role("searchbox").fill(query)
        assert titles.all_inner_texts() == found, query
    page.locator("h1").click()
    page.keyboard.press("/")
    page.keyboard.type("连接池")
    titles.click()
    expect(page.locator("h1")).to_have_text(pool)
    page.go_back()
    expect(titles).to_have_text([pool])


def test_nothing_in_a_memory_runs_or_fetches(visit):
    script = "</title></script>\"'><script>alert(1)</script><img src=x onerror=alert(2)>"
    name = "x" if os.name == "nt" else '"><img src=x onerror=alert(3)>'
    body = (
        f"{script}\n\n[run](javascript:alert(4)) ![pixel](https://outside.invalid/p.png)\n"
        f"[[{script}]] <iframe src=//outside.invalid></iframe> List<String>\n\n"
        f"```mermaid\n{script}\n```"
    )
    fields = {key: json.dumps(script) for key in ("title", "source", "reason", "session")}
    page = visit(
        {
            f"memories/projects/{name}/active/{name}.md": memory_file(
                body, id=IDS[3], tags=json.dumps([script]), supersedes=f"[{IDS[0]}]", **fields
            ),
            f"{SHOP}/archived/old.md": memory_file("Old", id=IDS[0], status="superseded"),
            f"{SHOP}/active/page.html": script,
        }
    )
    base = page.url.removesuffix("index.html")
    for path in ("browse.html", "timeline.html", "search.html?q=<script>", f"{IDS[3]}.html"):
        page.goto(base + path)
        expect(page.locator("article")).to_contain_text("<script>alert(1)</script>")
        expect(page.locator("article").locator("img, script, iframe")).to_have_count(0)
    assert page.title() == f"{script} - Memories"
    expect(page.locator("h1")).to_have_text(script)
    expect(page.locator(".mt-body pre code")).to_have_text(script)
    expect(page.locator(".mt-body")).to_contain_text("List<String>")
    expect(page.locator('a[href^="javascript"]')).to_have_count(0)
    follow(page, "#</title>")
    expect(page.locator(".mt-title")).to_have_text([script])


@from_disk
def test_a_dark_chinese_phone(visit):
    wide = memory_file(f"# {'x' * 79}\n```\n{'y' * 300}\n```", id=IDS[3], type="decision")
    memories = {f"{SHOP}/active/wide.md": wide, "config.yaml": "format: 1\nlanguage: zh\n"}
    page = visit(MEMORIES | memories, viewport={"width": 360, "height": 700}, color_scheme="dark")
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "slate")
    page.get_by_title("切换到浅色").click()
    expect(page.locator("body")).to_have_attribute("data-md-color-scheme", "default")
    page.locator('header label[for="__drawer"]').click()
    follow(page, "时间线", within=".md-nav--primary")
    follow(page, "xxx")
    expect(page.locator("article aside")).to_contain_text("详情")
    assert page.evaluate("document.documentElement.scrollWidth") == 360


@served
def test_an_open_page_shows_a_new_commit(visit, store):
    page = visit()
    store.add("Invoices are numbered per year")
    expect(page.locator("article")).to_contain_text("Invoices are numbered per year")


@pytest.fixture
def work_as(store, monkeypatch):
    """Sets who makes the next commits, and on which day."""

    def become(name, day):
        git(store.root, "config", "user.name", name)
        git(store.root, "config", "user.email", f"{name.lower()}@example.com")
        # memtool drops GIT_AUTHOR_DATE, so the day is set afterwards, as a rebase would keep it.
        return lambda: git(store.root, "commit", "--amend", "-nC", "HEAD", f"--date={day}T12:00")

    return become


def open_memory(page, memory):
    page.goto(f"{page.url.rpartition('/')[0]}/{memory.id}.html")


def chain_of(page):
    return page.locator(".mt-chain").locator("strong, q").all_inner_texts()


@from_disk
def test_each_step_has_the_author_day_and_reason_of_history(visit, store, work_as):
    date_it = work_as("Ann", "2026-01-05")
    first = Store.open().add("Use MySQL", type="decision")
    date_it()
    date_it = work_as("Bob", "2026-02-06")
    second = Store.open().supersede(first.id, "Use Postgres", reason="We need JSON")
    date_it()
    date_it = work_as("Cyd", "2026-03-07")
    third = Store.open(actor="claude").supersede(second.id, "Use SQLite", reason="One machine")
    date_it()
    write(store.root, third.path, (store.root / third.path).read_text() + "In WAL mode.\n")
    git(store.root, "commit", "-nam", "Name the mode", "--author=Dee <dee@example.com>")
    page = visit({})
    for memory in (first, second, third):
        open_memory(page, memory)
        expect(page.locator(".mt-step").first).to_contain_text("2026-01-05 · added by Ann")
        expect(page.locator(".mt-arrow")).to_have_text(
            [
                "We need JSON2026-02-06 · changed by Bob <bob@example.com>",
                "One machine2026-03-07 · changed by claude · Cyd <cyd@example.com>",
            ]
        )
        events = [event for event in store.history(memory.id) if event.memory.id == memory.id]
        lines = page.locator(".mt-history li").all_inner_texts()
        for event, line in zip(events, lines, strict=True):
            told = (event.date[:10], event.action, event.author, event.reason or "")
            assert all(part in line for part in told)
    assert "Dee" in lines[-1] and "Name the mode" in lines[-1]


@from_disk
def test_later_changes_leave_the_reasons_and_steps_as_they_were(visit, store):
    a = store.add("Plan A")
    b = store.supersede(a.id, "Plan B", reason="cost")
    store.update(a.id, add_tags="old", reason="tidy tags")
    c = store.supersede(b.id, "Plan C", reason="cost")
    d = store.supersede(c.id, "Plan D", reason="cost")
    e = store.supersede(d.id, "Plan E")
    store.archive(e.id, reason="the project ended")

    x = store.add("Way X")
    y = store.supersede(x.id, "Way Y", reason="speed")
    z = store.supersede(y.id, "Way Z", reason="safety")
    store.restore(x.id, reason="it was best")
    page = visit({})
    for memory in (a, c, e):
        open_memory(page, memory)
        assert "|".join(chain_of(page)) == "Plan A|cost|Plan B|cost|Plan C|cost|Plan D|Plan E"
    expect(page.locator(".mt-history")).to_contain_text("the project ended")
    for memory in (x, y, z):
        open_memory(page, memory)
        assert "|".join(chain_of(page)) == "Way X|speed|Way Y|safety|Way Z|it was best|Way X"
        expect(page.locator(".mt-chain .mt-current")).to_have_count(1)


@from_disk
def test_a_replacement_by_an_older_memory_has_its_own_day(visit, store):
    older = store.add("Use cron", type="decision", created="2020-01-01")
    newer = store.add("Use Airflow", type="decision", created="2021-01-01")
    store.supersede(newer.id, by=older.id, reason="Too heavy")
    day = store.history(older.id)[-1].date[:10]
    page = visit({})
    open_memory(page, older)
    expect(page.locator(".mt-chain time")).to_have_text(["2021-01-01", day])
    follow(page, "Timeline", within=".md-tabs")
    expect(page.locator(".mt-title")).to_have_text(["Use cron", "Use Airflow", "Use cron"])
    expect(page.locator(".mt-meta time")).to_have_text([day, "2021-01-01", "2020-01-01"])


@from_disk
def test_a_rejected_candidate_is_never_published(visit, store):
    store.add("Use Postgres", type="decision")
    idea = store.add("Use Oracle", type="decision", status="candidate")
    cli("review", "--reject", idea.id)
    page = visit({})
    for name in ("archive.html", "timeline.html", "search.html?q=use"):
        page.goto(f"{page.url.rpartition('/')[0]}/{name}")
        expect(page.locator(".mt-title")).to_have_text(["Use Postgres"] * (name != "archive.html"))
    assert not (store.root / "site" / f"{idea.id}.html").exists()


@from_disk
def test_code_and_addresses_appear_as_typed(visit, store):
    addresses = [
        "https://zh.wikipedia.org/wiki/数据库",
        "https://en.wikipedia.org/wiki/Cache_(computing)",
        "https://example.com/__a__/*b*?c[]=1&copy=2",
    ]
    table = f"a | b\n--|--\n`x || y` | `{'long_name' * 30}` {'other_name' * 30}"
    paragraphs = [*AS_TYPED, "见{}。(See {}.) {}, too".format(*addresses)]
    memory = store.add("\n\n".join(["# Pass **kwargs and **opts", *paragraphs, table]))
    page = visit({})
    open_memory(page, memory)
    expect(page.locator("h1")).to_have_text("Pass **kwargs and **opts")
    assert page.locator(".mt-body p").all_inner_texts() == paragraphs
    assert [a.get_attribute("href") for a in page.locator(".mt-body a").all()] == addresses
    expect(page.locator("td").first).to_have_text("x || y")
    assert page.locator("td").last.bounding_box()["height"] < 100  # two lines, for two names
    page.get_by_text("Text as typed").click()
    assert page.locator(".mt-typed pre").inner_text() == memory.text


@from_disk
def test_redaction_leaves_unrelated_text_alone(visit, store):
    for title in ("Notes", "Release notes"):
        Store.open(user="ann").add(title)
    code = "cat notes.md release-notes.md\n[[notes]]"
    prose = "Edit notes.md, docs/release-notes.md, df[[notes]] and "
    memory = store.add(f"# Docs\n{prose}[these](docs/notes.md). See [[Notes]].\n```\n{code}\n```")
    page = visit({})
    open_memory(page, memory)
    expect(page.locator(".mt-body p")).to_have_text(f"{prose}these. See (not published).")
    expect(page.locator(".mt-body code")).to_have_text(code)


@from_disk
def test_an_empty_site_mentions_private_memories(visit, store, monkeypatch):
    monkeypatch.setenv("MEMTOOL_USER", "ann")
    cli("add", "Use Postgres")
    assert "--user ann" in cli("site", "build").stderr
    expect(visit({}).locator("article")).to_contain_text("--user")


@from_disk
def test_a_page_says_when_the_memory_comes_up_and_what_else_applies(visit):
    page = visit()
    follow(page, "Three attempts")
    expect(page.locator(".mt-panel").first.locator("dt, dd")).to_contain_text(
        ["Cues", "webhook fails", "Commands", "stripe trigger", "Guard", "held", "Code", "src/pay"]
    )
    follow(page, "shop")
    follow(page, "1 global memory also applies here")
    expect(page.locator(".mt-title")).to_have_text(["数据库连接池上限是二十"])


@from_disk
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_highlights_are_readable(visit, scheme):
    page = visit(color_scheme=scheme)
    page.goto(page.url.replace("index.html", "search.html?q=callback"))

    def luminance(name):
        colour = page.locator("p mark").first.evaluate(f"mark => getComputedStyle(mark).{name}")
        channels = (int(number) / 255 for number in re.findall(r"\d+", colour))
        red, green, blue = (((channel + 0.055) / 1.055) ** 2.4 for channel in channels)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05

    assert luminance("backgroundColor") / luminance("color") > 7


def test_a_missing_page_leads_home_in_the_stores_language(visit):
    page = visit(MEMORIES | {"config.yaml": "format: 1\nlanguage: zh\n"}, errors_expected=True)
    missing = "404.html" if page.url.startswith("file:") else "no/such.html"
    page.goto(page.url.replace("index.html", missing))
    expect(page.locator("h1")).to_have_text("没有这个页面。")
    page.get_by_role("link", name="首页").last.click()
    expect(page.locator("article")).to_contain_text("最近变更")


@served
def test_reloading_resumes_after_a_failed_poll_and_a_broken_configuration(visit, store):
    page = visit(errors_expected=True)
    with page.expect_event("requestfailed"):
        page.route("**/.version", lambda route: route.abort(), times=1)
    write(store.root, "mkdocs.yml", "theme: <b>nonesuch")
    expect(page.locator("pre")).to_contain_text("<b>nonesuch")
    write(store.root, "mkdocs.yml", "site_name: Repaired")
    expect(page).to_have_title("Home - Repaired")
