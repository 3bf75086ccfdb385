"""The site in Firefox, opened from disk, where browsers differ most in what a page may load."""

import pytest
from marionette_driver import Wait
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from support import commit_files
from support.site import MEMORIES, SEARCHES, installed


@pytest.fixture
def firefox(home):
    log = str(home / "firefox.log")
    program = installed("firefox-esr", "firefox")
    browser = Marionette(bin=program, headless=True, port=0, gecko_log=log)
    try:
        browser.start_session()
        browser.timeout.implicit = 30
        yield browser
    finally:
        browser.cleanup()


@pytest.mark.slow
def test_search_from_disk(store, firefox):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def titles():
        script = 'return [...document.querySelectorAll(".mt-title")].map((a) => a.textContent)'
        return firefox.execute_script(script)

    commit_files(store.root, MEMORIES)
    store.site_build()
    firefox.navigate((store.root / "site" / "index.html").as_uri())
    firefox.actions.sequence("key", "keyboard").send_keys(f"/attempts{Keys.ENTER}").perform()
    assert find("#mt-results .mt-title").text == "Three attempts, then a person"
    for query, found in SEARCHES.items():
        find("#mt-query").clear()
        find("#mt-query").send_keys(query)
        assert titles() == found, query
    find(".mt-title").click()
    assert find(".mt-memory h1").text == found[0]
    firefox.go_back()
    Wait(firefox, timeout=30).until(lambda _: titles() == found)
