"""What the tests of the page share."""

from urllib.parse import urlsplit

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
# A first request may wait for kernels to be compiled.
expect.set_options(timeout=90_000)


def visit(page, address):
    page.goto(address)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def serve_in_process(page, index):
    """Answer the page's requests from another index, without starting a server for it."""
    from fastapi.testclient import TestClient

    from ir_lm.web.app import create_app

    client = TestClient(create_app(index), base_url="http://localhost")

    def answer(route):
        address = urlsplit(route.request.url)
        response = client.get(f"{address.path}?{address.query}")
        route.fulfill(status=response.status_code, json=response.json())

    page.route("**/api/*", answer)


def query_box(page):
    return page.get_by_role("combobox", name="Query")


def button(within, name):
    return within.get_by_role("button", name=name)


def expect_hits(page, hits, column=0):
    shown = page.locator(".column").nth(column)
    assert hits
    expect(shown.locator("h3")).to_have_text([hit.title or hit.id for hit in hits])


def spelt(score):
    return f"{score:.3f}".replace("-", "−")


def as_number(text):
    return float(text.replace("−", "-"))
