"""The site in Chromium, served and opened from disk."""

import json
import os
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright
from support import commit_files, memory_file

SHOP = "memories/projects/shop"
IDS = [f"{n:08x}-0000-4000-8000-000000000000" for n in range(4)]
MEMORIES = {
    f"{SHOP}/archived/first.md": memory_file(
        "# Retry callbacks for ever\n支付回调一直重试。",
        id=IDS[0],
        status="superseded",
        reason="It flooded the gateway",
    ),
    f"{SHOP}/archived/second.md": memory_file(
        "# Retry callbacks ten times",
        id=IDS[1],
        status="superseded",
        reason="Nobody noticed failures",
        supersedes=f"[{IDS[0]}]",
        updated="2026-09-01",
    ),
    f"{SHOP}/active/third.md": memory_file(
        "# Three attempts, then a person\n"
        "A callback retries on TimeoutError. 超过三次重试转人工。[[pool]]",
        id=IDS[2],
        type="decision",
        tags="[payments]",
        source="Design review",
        supersedes=f"[{IDS[1]}]",
    ),
    "memories/global/active/pool.md": memory_file(
        "数据库连接池上限是二十。我们决定用Redis做缓存。"
    ),
}

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(params=["served", "from disk"])
def address(request, store):
    """A function that publishes memories and gives the site's address."""

    def publish(memories):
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

    def open_site(memories=MEMORIES, **options):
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
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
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
    for query, found in {
        "重试": [live, "Retry callbacks for ever"],
        "连接池": [pool],
        "(.*[": [],
        "errors": [live],
        "ＲＥＤＩＳ缓存": [pool],
        '"ten times"': ["Retry callbacks ten times"],
        "连接池的上限是多少？": [pool],
    }.items():
        page.get_by_role("searchbox").fill(query)
        expect(titles).to_have_text(found)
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
    expect(page.locator("pre code")).to_have_text(script)
    expect(page.locator(".mt-body")).to_contain_text("List<String>")
    expect(page.locator('a[href^="javascript"]')).to_have_count(0)
    follow(page, "#</title>")
    expect(page.locator(".mt-title")).to_have_text([script])


@pytest.mark.parametrize("address", ["from disk"], indirect=True)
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


@pytest.mark.parametrize("address", ["served"], indirect=True)
def test_an_open_page_shows_a_new_commit(visit, store):
    page = visit()
    store.add("Invoices are numbered per year")
    expect(page.locator("article")).to_contain_text("Invoices are numbered per year")
