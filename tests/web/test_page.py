"""The page in a real browser."""

import re
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest

from benchmarks.serving import serving
from ir_lm import RM3, Dirichlet, Index

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect
# A first request may wait for kernels to be compiled.
expect.set_options(timeout=90_000)


@pytest.fixture
def page(browser, port):
    """Fails a test in which a script breaks, or anything is asked of another site."""
    faults = []

    def check_console(message):
        if message.type == "error" and "status of 400" not in message.text:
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


@pytest.fixture(scope="module")
def index(folder):
    return Index.open(folder)


def expect_hits(page, hits, column=0):
    shown = page.locator(".column").nth(column)
    expect(shown.locator("h3")).to_have_text([hit.title or hit.id for hit in hits])
    expect(shown.locator(".score")).to_have_text([spelt(hit.score) for hit in hits])


def spelt(score):
    return f"{score:.3f}".replace("-", "−")


def open_panels(page):
    for button in page.locator(".hit").first.locator(".actions button").all():
        button.click()
    expect(page.locator(".panel.why table")).to_be_visible()
    expect(page.locator(".panel.model table")).to_be_visible()
    expect(page.get_by_text("Loading…")).to_have_count(0)


def tab_to(page, wanted):
    for _ in range(40):
        page.keyboard.press("Tab")
        if wanted.evaluate("it => it === document.activeElement"):
            return
    pytest.fail(f"the keyboard does not reach {wanted}")


def test_everything_works_by_keyboard(page, index):
    page.goto("/")
    expect(page.locator("#welcome")).to_be_visible()
    expect(page.get_by_role("combobox", name="Query")).to_be_focused()
    page.keyboard.type("gulf st")
    query = index.suggest("gulf st")[0]
    expect(page.get_by_role("listbox").get_by_role("option").first).to_have_text(query)
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_hits(page, index.search(query))

    tab_to(page, page.get_by_role("combobox", name="Model"))
    page.keyboard.type("j")
    tab_to(page, page.get_by_role("slider"))
    page.keyboard.press("Home")
    expect(page.get_by_role("spinbutton", name="lambda")).to_have_value("0.05")
    expect(page.locator(".summary")).to_contain_text("jm(lambda=0.05")

    tab_to(page, page.get_by_role("button", name="Why this score").first)
    page.keyboard.press("Enter")
    expect(page.locator(".panel.why tbody th")).to_have_count(len(index.analyze(query)))
    tab_to(page, page.locator("input.mark").first)
    page.keyboard.press("Space")
    tab_to(page, page.get_by_role("button", name="More like these"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Remove gulf-stream")).to_be_focused()
    expect(page.locator(".expansion")).to_be_visible()
    expect(page.locator('input.mark[value="gulf-stream"]')).to_have_count(0)
    page.keyboard.press("/")
    expect(page.get_by_role("combobox", name="Query")).to_be_focused()


def test_two_models_side_by_side_live_in_the_address(page, index):
    page.goto("/?q=mercury+poisoning&k=4")
    page.get_by_label("Compare two models").check()
    second = page.get_by_role("region", name="Second model")
    second.get_by_role("spinbutton", name="mu").fill("5")
    second.get_by_label("rm3", exact=True).check()
    expect(second.locator(".summary")).to_contain_text(re.compile(r"mu=5,.* \+ rm3"))
    second.get_by_text("Parameters of rm3").click()
    second.get_by_role("spinbutton", name="rm3.terms").fill("3")
    page.keyboard.press("Enter")
    expect(second.locator(".expansion")).to_contain_text("3 terms")
    second.get_by_role("button", name="Why this score").first.click()
    asked = parse_qs(urlsplit(page.url).query)
    assert (asked["vs"], asked["vs.mu"]) == (["dirichlet+rm3"], ["5"])

    page.reload()
    hits = [
        index.search("mercury poisoning", it, 4) for it in (None, Dirichlet(mu=5) >> RM3(terms=3))
    ]
    expect_hits(page, hits[0])
    expect_hits(page, hits[1], column=1)
    expect(second.locator(".only")).to_have_count(len({*hits[1].ids} - {*hits[0].ids}))
    expect(second.locator(".panel.why").first).to_contain_text(f"to {spelt(hits[1].scores[0])}")
    page.go_back()
    expect(page.locator(".column")).to_have_count(1)
    expect(page.get_by_label("Compare two models")).not_to_be_checked()


def test_the_picture_shows_what_each_word_adds(page):
    page.goto("/?q=mercury+quagga&model=jm&open=why:1:astral")
    rows = page.locator(".panel.why tbody tr")
    expect(rows.locator("th")).to_have_text(["quagga", "mercury"])
    # A word that the document lacks has λ times its probability in the collection: log 0.7.
    expect(rows.nth(1).get_by_role("img")).to_have_accessible_name("−0.357")
    gain, loss = (rows.nth(at).locator(".bar").bounding_box() for at in (0, 1))
    lift = float(rows.first.get_by_role("img").get_attribute("title"))
    assert gain["width"] / loss["width"] == pytest.approx(lift / 0.357, rel=0.05)
    assert loss["x"] + loss["width"] == pytest.approx(gain["x"], abs=1)


def test_html_in_documents_and_queries_stays_text(page, attack):
    query = f"zebra {attack}"
    page.goto(f"/?{urlencode({'q': query, 'k': 1, 'model': 'rm3'})}")
    expect(page.locator("h3")).to_have_text(f"Markup {attack}")
    expect(page.locator(".snippet")).to_have_text(f"zebra &amp; {attack}")
    expect(page).to_have_title(f"{query} · ir-lm")
    open_panels(page)
    expect(page.locator("dd").last).to_have_text(f"zebra &amp; {attack}")
    page.locator("input.mark").check()
    page.get_by_role("button", name="Refine the query").click()
    expect(page.locator("#feedback")).to_contain_text(attack)
    assert page.locator("body img, body script").count() == 0
    assert page.evaluate("window.attacked") is None

    page.goto(f"/?{urlencode({'q': 'quagga', 'vs': 'jm', 'vs.lambda': attack})}")
    expect(page.get_by_role("alert")).to_contain_text(attack)
    expect(page.locator(".facts")).to_have_text("note: <b>bold</b>")
    expect(page.locator("mark")).to_have_text(["quagga"])
    assert page.locator("body img, body script, body b").count() == 0


@pytest.mark.parametrize(("width", "scheme"), [(320, "light"), (390, "dark")])
def test_nothing_overflows_a_phone(page, width, scheme):
    page.set_viewport_size({"width": width, "height": 700})
    page.emulate_media(color_scheme=scheme)
    page.goto(
        "/?q=okapi+ocean+currents&model=two-stage+best+fields&vs=bm25&open=text:2:" + "wide" * 60
    )
    expect(page.locator(".column").last.locator("h3").filter(has_text="WWW")).to_be_visible()
    open_panels(page)
    page.get_by_text("Parameters of best").click()
    page.locator("input.mark").first.check()
    expect(page.get_by_role("button", name="More like these")).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    red = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) < 128) == (scheme == "dark")


def test_filters_notices_and_mistakes(page, index):
    page.goto("/?q=mercury+qwxz")
    expect(page.locator(".notice")).to_contain_text("left out: qwxz")
    page.get_by_label("Filter").fill("subject=astronomy; year>1900")
    page.keyboard.press("Enter")
    expect_hits(page, index.search("mercury", where=["subject=astronomy", "year>1900"]))
    page.get_by_role("combobox", name="Query").fill('"gulf')
    # Or the list of suggestions may open over the box that is clicked next.
    page.get_by_role("combobox", name="Query").blur()
    page.get_by_label("Query operators").check()
    expect(page.get_by_role("alert")).to_contain_text("of the query")


def test_a_minimal_index_offers_only_what_it_can_do(page, minimal_folder):
    with serving(minimal_folder) as (_, port):
        page.goto(f"http://127.0.0.1:{port}/?q=gulf+stream&model=bm25")
        expect(page.locator("h3").first).to_have_text("gulf-stream")
        open_panels(page)
        expect(page.locator(".panel.model").first).to_contain_text("has no language model")
        expect(page.get_by_role("button", name="Text", exact=True)).to_have_count(0)
        expect(page.get_by_label("sdm")).to_have_count(0)
        expect(page.get_by_label("Filter")).to_be_hidden()
        page.locator("input.mark").first.check()
        page.get_by_role("button", name="More like these").click()
        expect(page.locator(".expansion")).to_contain_text("stream")
