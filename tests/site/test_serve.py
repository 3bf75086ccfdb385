"""Who may read a served site, and how it follows the store."""

import json
import os
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support import cli, commit_files, memory_file, write

from memtool.site import out_folder


@pytest.fixture
def server(store, home):
    """A running `site serve`, with its `url`. Its temporary files go to ~/tmp."""
    (home / "tmp").mkdir()
    environment = os.environ | {"TMPDIR": str(home / "tmp")}
    command = ["memtool", "site", "serve", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
        try:
            process.url = urlsplit(json.loads(process.stdout.readline())["url"])
            yield process
        finally:
            process.terminate()


def get(server, path, **headers):
    with closing(HTTPConnection(server.url.netloc, timeout=60)) as connection:
        connection.request("GET", path, headers=headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def test_only_the_printed_address_gets_in(server, home):
    inside = server.url.path
    assert server.url.hostname == "127.0.0.1"
    assert get(server, inside)[0] == 200
    assert get(server, inside, Host=f"localhost:{server.url.port}")[0] == 200
    assert get(server, inside.rstrip("/"))[0] == 302
    for path in ("/", "/index.html", "/search/search_index.js", inside[:-2] + "/", "/%FF/"):
        assert get(server, path)[0] == 403
    assert get(server, inside, Host=f"rebound.example:{server.url.port}")[0] == 403
    beside = write(home, "tmp/beside.txt", "not part of the site")
    for path in ("../beside.txt", "%2e%2e%2fbeside.txt", beside, ".memtool-site", "assets/", "%00"):
        assert get(server, f"{inside}{path}")[0] == 404
    assert "--port" in cli("site", "serve", "--port", server.url.port, status=1).stderr


def test_it_follows_commits_and_never_serves_old_pages(server, store):
    memory = store.add("Use Postgres")
    page = f"{server.url.path}{memory.id}.html"
    assert "Use Postgres" in get(server, page)[1]
    out_folder.erase(store.repo)
    assert get(server, page)[0] == 200

    private = memory_file("Use Postgres", id=memory.id, user="ann")
    commit_files(store.root, {memory.path: private, "mkdocs.yml": "theme: nonesuch"})
    status, body = get(server, page)
    assert (status, "nonesuch" in body) == (503, True)
    (store.root / "mkdocs.yml").unlink()
    assert get(server, page)[0] == 404


@pytest.mark.skipif(os.name == "nt", reason="a process that is terminated there cannot tidy up")
@pytest.mark.slow
def test_stopping_removes_the_pages(server, home):
    assert list((home / "tmp").glob("*/index.html"))
    server.terminate()
    assert server.wait() == 0
    assert os.listdir(home / "tmp") == []
