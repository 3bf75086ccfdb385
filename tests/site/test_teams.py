"""A team's site in Chromium, after two clones have changed one memory and a real merge."""

from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from support import cli, commit_files, git, memory_file
from support.clones import bare, clone, sync_all
from support.site import installed

pytestmark = pytest.mark.slow
FOLDER = "memories/global"


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=installed("chromium"))


@pytest.fixture
def first(store, home):
    """The user of the default store, and the only one to have synced so far."""
    store.store_add("team", bare(home / "team.git"))
    named(store, "First")
    store.add("Callbacks retry three times.", store="team", title="Retries")
    store.sync()
    return store


@pytest.fixture
def second(first, home):
    return named(clone(str(home / "team.git"), home / "second"), "Second")


def named(store, name):
    git(store.repo_of("team").root, "config", "user.name", name)
    return store


@pytest.fixture
def open_page(browser, first):
    context = browser.new_context()

    def open_page(name):
        site = Path(first.site_build(store="team")["path"])
        page = context.new_page()
        page.goto(f"{site.as_uri()}/{name}")
        return page

    yield open_page
    context.close()


@pytest.mark.parametrize("first_merges", [True, False])
def test_each_side_of_a_dispute_keeps_its_author_and_reason(first, second, open_page, first_merges):
    five = first.supersede("retries", "Retry five times.", reason="the bank asked")
    second.supersede("retries", "Retry once, then page.", reason="it floods the gateway")
    sync_all(*([second, first] if first_merges else [first, second]))
    page = open_page(f"{five.supersedes[0]}.html")
    steps = page.locator(".mt-arrow")
    expect(steps).to_have_count(2)
    expect(steps.filter(has_text="the bank asked")).to_contain_text("First")
    expect(steps.filter(has_text="it floods the gateway")).to_contain_text("Second")
    expect(page.locator(".mt-history b")).to_have_text(["add", "supersede", "supersede"])

    page.get_by_role("note").get_by_role("link", name="Retry five times").click()
    sides = page.locator(".mt-side")
    expect(sides.filter(has_text="Retry five times.")).to_contain_text("First")
    expect(sides.filter(has_text="Retry once, then page.")).to_contain_text("Second")
    cli(*sides.first.locator("code").inner_text().split()[1:])
    assert [memory.id for memory in first.list()] == [five.id]


@pytest.mark.parametrize("first_merges", [True, False])
def test_a_tag_beside_a_replacement_restores_nothing(first, second, open_page, first_merges):
    five = first.supersede("retries", "Retry five times.", reason="the bank asked")
    second.update("retries", tags="payments")
    sync_all(*([second, first] if first_merges else [first, second]))
    page = open_page(f"{five.supersedes[0]}.html")
    actions = page.locator(".mt-history b").all_inner_texts()
    assert sorted(actions) == ["add", "edit", "supersede"]
    expect(page.locator(".mt-arrow")).to_have_count(1)
    expect(page.locator(".mt-arrow")).to_contain_text("First")


def test_a_plain_commit_that_links_by_name_gives_its_subject(first, open_page):
    team, old = first.repo_of("team").root, first.show("retries")
    (team / old.path).unlink()
    replaced = memory_file(old.text, id=old.id, status="superseded", superseded_by="[five]")
    files = {f"{FOLDER}/archived/retries.md": replaced}
    commit_files(team, files | {f"{FOLDER}/active/five.md": memory_file("Retry five times.")})
    step = open_page(f"{old.id}.html").locator(".mt-arrow")
    expect(step).to_contain_text("By hand")
    assert step.inner_text().count("Tester") == 1


def test_a_memory_that_is_replaced_but_left_live_is_flagged(first, open_page):
    team, old = first.repo_of("team").root, first.show("retries")
    new = memory_file("Page at once.", supersedes="[retries]")
    commit_files(team, {f"{FOLDER}/active/page.md": new})
    expect(open_page(f"{old.id}.html").get_by_role("note")).to_contain_text("Page at once.")
    assert any("is disputed" in finding.detail for finding in first.doctor())
    assert "caution" in first.inject("callbacks retry three times").block
    assert "still live" in cli("validate", env={"MEMTOOL_HOME": str(team)}, status=1).stderr


def test_a_chain_leads_on_past_a_forgotten_memory(first, second, open_page):
    middle = first.supersede("retries", "Ask the vendor's contact at home.")
    first.supersede(middle.id, "Retry five times.")
    sync_all(first, second)
    second.forget(middle.id)
    sync_all(second, first)
    page = open_page(f"{middle.supersedes[0]}.html")
    expect(page.get_by_role("note")).to_contain_text("Current: Retry five times")


def test_indentation_language_retired_rules_and_names(first, open_page):
    text = "Set nextPeriodEnd so:\nplan:\n  period:\n    end: true"
    rule = first.add(text, store="team", pinned=True, commands="git push", guard=True)
    page = open_page(f"{rule.id}.html")
    assert "plan:\n  period:\n    end: true" in page.locator(".mt-body").inner_text()
    expect(page.get_by_text("Text as typed")).to_be_visible()
    expect(page.locator("aside")).to_contain_text("every conversation")
    expect(open_page("search.html?q=PeriodEnd").locator(".mt-row")).to_have_count(1)

    first.supersede(rule.id, "There are no periods.")
    panels = open_page(f"{rule.id}.html").locator("aside").inner_text()
    assert "every conversation" not in panels and "is held" not in panels
    first.config("language", "zh")
    expect(open_page("index.html").locator("article")).to_contain_text("最近变更")
