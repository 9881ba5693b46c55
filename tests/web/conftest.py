import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from benchmarks.serving import serving
from ir_lm import Index

CORPUS = Path(__file__).parents[2] / "data" / "corpus.jsonl"
ATTACK = '<img src=x onerror="window.attacked=1"><script>window.attacked=1</script>'
AWKWARD = [
    {"id": f"a/b?c=1&d#{ATTACK}", "title": f"Markup {ATTACK}", "text": f"zebra &amp; {ATTACK}"},
    {"id": "astral", "text": "𝒜𝒜 🦓🦓 then a quagga appears", "note": "<b>bold</b>"},
    {"id": "wide" * 60, "title": "W" * 300, "text": f"okapi {'x' * 500}"},
    {"id": "empty", "text": ""},
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="session")
def attack():
    return ATTACK


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("web") / "index"
    Index.build(CORPUS, path).add(AWKWARD)
    return path


@pytest.fixture(scope="session")
def minimal_folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("web") / "minimal"
    Index.build(CORPUS, path, minimal=True)
    return path


@pytest.fixture(scope="session")
def port(folder):
    """Of the real command, in processes of its own."""
    pytest.importorskip("ir_lm.web.server")
    with serving(folder, "--allow-host", "Search.Example") as (_, port):
        yield port


@pytest.fixture(scope="module")
def index(folder):
    return Index.open(folder)


@pytest.fixture
def page(browser, port):
    """Fails a test in which a script breaks, or anything is asked of another site."""
    faults = []

    def check_console(message):
        if message.type == "error" and "Failed to load resource" not in message.text:
            faults.append(message.text)

    def check_request(request):
        if urlsplit(request.url).hostname != "127.0.0.1":
            faults.append(request.url)

    with browser.new_context(base_url=f"http://127.0.0.1:{port}") as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", check_console)
        page.on("request", check_request)
        yield page
    assert not faults
