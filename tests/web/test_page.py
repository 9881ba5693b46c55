"""The page in a real browser."""

from urllib.parse import urlencode

import pytest

from ir_lm import RM3, Dirichlet, Index
from tests.web.pages import (
    as_number,
    button,
    expect,
    expect_hits,
    query_box,
    serve_in_process,
    spelt,
    visit,
)


def tab_to(page, wanted, most=30):
    handle = wanted.element_handle()
    for _ in range(most):
        page.keyboard.press("Tab")
        if handle.evaluate("it => it === document.activeElement"):
            return
    pytest.fail(f"the keyboard does not reach {wanted}")


def test_more_results_and_the_place_among_them(page, index):
    hits = index.search("water earth", k=100)
    visit(page, "/?q=water+earth&utm_source=x")
    expect(page.locator(".summary h2")).to_have_text(f"{len(hits)} results")
    for shown in (20, 30):
        button(page, "More results").click()
        expect_hits(page, hits[:shown])
        expect(page.locator("h3 a").nth(shown - 10)).to_be_focused()
    expect(button(page, "More results")).to_have_count(0)

    title = page.locator("h3 a").nth(24)
    title.evaluate("it => it.scrollIntoView({block: 'center'})")
    place = title.bounding_box()

    def expect_the_same_place():
        expect(title).to_be_in_viewport()
        assert title.bounding_box() == pytest.approx(place, abs=1)

    page.reload()
    expect_the_same_place()
    title.click()
    text = hits[24].highlighted["text"]
    expect(page.locator(".text")).to_have_text(text.text)
    expect(page.locator(".text mark")).to_have_text([text.text[a:b] for a, b in text.highlights])
    page.go_back()
    expect_the_same_place()
    expect(title).to_be_focused()
    page.go_forward()
    button(page, "← Results").click()
    expect_the_same_place()


def test_fast_typing_chooses_from_the_list_for_what_was_typed(page, index):
    visit(page, "/")
    page.keyboard.type("m")
    expect(page.get_by_role("listbox")).to_be_visible()
    held = []
    page.route("**/api/suggest?q=mercury+poi", lambda route: held.append(route))
    page.keyboard.type("ercury poi")
    with page.expect_request("**/api/suggest?q=mercury+poi"):
        page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(query_box(page)).to_have_value("mercury poi")
    held[0].continue_()
    expect(query_box(page)).to_have_value("mercury poisoning")
    expect_hits(page, index.search("mercury poisoning"))


def test_slips_syntax_and_silence(page, index):
    visit(page, "/?q=mercurry+-planet")
    page.get_by_role("link", name="mercury -planet").click()
    expect_hits(page, index.search("mercury -planet", operators="lenient"))
    query_box(page).fill("merc")
    page.keyboard.press("Enter")
    expect(page.locator(".correction")).to_have_text("Did you mean mercury?")

    page.clock.install()
    held = []
    page.route("**/api/results?*", lambda route: held.append(route))
    with page.expect_request("**/api/results?*"):
        page.locator(".correction a").click()
    page.clock.fast_forward(3000)
    expect(page.locator("#found")).to_have_text(
        "The server has not answered yet. The page is still waiting for it."
    )
    held[0].continue_()
    expect_hits(page, index.search("mercury"))


def test_filters_and_sorting(page, index):
    counts = index.search("water earth").facet("subject")
    first, second, *_ = counts
    visit(page, "/?q=water+earth")
    page.get_by_label(f"{first} {counts[first]}").check()
    expect_hits(page, index.search("water earth", where={"subject": first}))
    # The other values keep their counts, and add to the first.
    page.get_by_label(f"{second} {counts[second]}").check()
    expect(page.locator(".summary h2")).to_have_text(f"{counts[first] + counts[second]} results")

    button(page, "Clear filters").click()
    expect_hits(page, index.search("water earth"))
    page.get_by_text("Another filter").click()
    page.get_by_label("Key").select_option("year")
    page.get_by_label("Comparison").select_option("is at least")
    page.get_by_label("Value").fill("1900")
    page.keyboard.press("Enter")
    expect(button(page, "Remove year is at least 1900")).to_be_visible()
    page.get_by_label("Sort by").select_option("-year")
    expect_hits(page, index.search("water earth", where="year>=1900", sort="-year"))


def test_the_keyboard_alone(page, index):
    visit(page, "/")
    page.keyboard.type("gulf stream\n")
    expect_hits(page, index.search("gulf stream"))
    tab_to(page, button(page, "Ranking"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("combobox", name="Model"))
    page.keyboard.type("j")
    tab_to(page, page.get_by_role("slider"))
    page.keyboard.press("Home")
    best = index.search("gulf stream", "jm:lambda=0.05")[0]
    expect(page.locator(".score").first).to_have_text(spelt(best.score))

    tab_to(page, button(page, "Skip to the results"))
    page.keyboard.press("Enter")
    tab_to(page, page.locator("h3 a").first, most=1)
    page.keyboard.press("Enter")
    expect(page.locator("#document h2")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(page.locator(".text mark.current")).to_have_count(1)
    page.go_back()
    expect(page.locator("h3 a").first).to_be_focused()

    tab_to(page, page.locator(".marking input").first, most=3)
    page.keyboard.press("Space")
    tab_to(page, button(page.locator(".hit").first, "More like these"), most=1)
    page.keyboard.press("Enter")
    expect(button(page.locator("#feedback"), f"Remove {best.title}")).to_be_visible()
    expect(page.locator(".summary h2")).to_be_focused()
    page.keyboard.press("/")
    expect(query_box(page)).to_be_focused()


def test_marks_belong_to_their_search(page, index):
    mercury, moon = index.search("mercury"), index.search("moon")
    visit(page, "/?q=mercury")
    query_box(page).fill("moon")
    page.keyboard.press("Enter")
    page.get_by_label(f"Mark {moon[0].title}").check()
    page.go_back()
    page.get_by_label(f"Mark {mercury[1].title}").check()
    page.reload()
    button(page.locator("#marked"), "Refine the query").click()
    expect(page.locator("#feedback button")).to_have_text([f"{mercury[1].title} ×"])

    fifty = index.search("", sort="id", k=51).ids[1:]
    visit(page, "/?" + urlencode({"sort": "id", "k": 51, "mark": fifty}, doseq=True))
    page.locator(".marking input").first.click()
    expect(page.get_by_role("alert")).to_have_text("You can mark at most 50 documents.")
    expect(page.locator(".marking input:checked")).to_have_count(50)


def test_the_controls_show_what_runs(page, index):
    page.set_viewport_size({"width": 1280, "height": 1200})
    visit(page, "/?q=mercury&preset=best&rm3.terms=5&open=ranking")
    expect(page.locator(".toggle:has(:checked)")).to_have_text(["best", "rm3", "sdm", "neighbours"])
    # One word has no neighbour to be scored with.
    expect(page.locator(".running li:has(.idle:visible) strong")).to_have_text(["sdm"])
    page.get_by_label("neighbours", exact=True).uncheck()
    expect(page.get_by_label("best", exact=True)).not_to_be_checked()
    expect_hits(page, index.search("mercury", "sdm+rm3:terms=5"))

    page.locator(".expansion summary").click()
    page.get_by_role("combobox", name="Model").select_option("dirichlet")
    page.get_by_role("textbox", name="mu").fill("200-")
    expect(page.get_by_role("alert")).to_contain_text("not '200-'")
    page.get_by_role("textbox", name="mu").fill("200")
    expect(page.locator(".expansion .chip:visible")).to_have_count(5)

    # Results that arrive in the middle of a click do not swallow it.
    button(page, "Why this score").first.hover()
    page.mouse.down()
    with page.expect_response("**/api/results?*"):
        page.get_by_role("textbox", name="mu").fill("20")
    page.mouse.up()
    expect(page.locator(".panel.why:visible")).to_contain_text("mu=20,")


def test_two_rankings_on_a_phone(page, index):
    page.set_viewport_size({"width": 390, "height": 800})
    page.emulate_media(color_scheme="dark")
    query = "okapi ocean currents"
    visit(page, f"/?q={query}&vs=dirichlet:mu=5+rm3&open=ranking&open=filters")
    page.get_by_label("Compare two rankings").uncheck()
    expect(page.locator(".column")).to_have_count(1)
    page.get_by_label("Compare two rankings").check()
    button(page, "dirichlet + rm3").click()
    expect(page.get_by_role("textbox", name="mu")).to_have_value("5")
    second = index.search(query, Dirichlet(mu=5) >> RM3())
    expect_hits(page, second, column=1)
    expect(page.locator(".column").first).to_be_hidden()
    only = {*second.ids} - {*index.search(query).ids}
    expect(page.locator(".only:visible")).to_have_count(len(only))

    wide = page.locator(".hit:visible").filter(has_text="WWW")
    button(wide, "Why this score").click()
    button(wide, "Language model").click()
    wide.get_by_text("The working").click()
    expect(wide.locator("table")).to_have_count(2)
    wide.get_by_role("checkbox").check()
    expect(button(page.locator("#marked"), "More like these")).to_be_in_viewport(ratio=1)
    expect(page.locator("#tabs")).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    wide.get_by_role("link").click()
    expect(page.locator(".text")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390


def test_explanations_add_up_and_share_a_scale(page, index):
    hits = index.search("mercury poisoning", "jm+prior+rm3", 2)
    panels = [f"why:1:{id}" for id in hits.ids]
    asked = {"q": hits.query, "model": "jm+prior+rm3", "open": panels}
    visit(page, f"/?{urlencode(asked, doseq=True)}")
    pixels_per_gain = []
    for hit, panel in zip(hits, page.locator(".panel.why:visible").all(), strict=True):
        expect(panel.locator("tbody th")).to_contain_text(["mercury", "poisoning", "P(d)", "words"])
        scores = panel.locator("tbody td:last-child").all_inner_texts()
        assert sum(map(as_number, scores)) == pytest.approx(hit.score, abs=0.003)
        expect(panel.locator("tfoot td:last-child")).to_have_text(spelt(hit.score))
        gain = as_number(panel.locator("tbody td:nth-last-child(2)").first.inner_text())
        pixels_per_gain.append(panel.locator(".bar").first.bounding_box()["width"] / gain)
        expect(panel.locator("pre")).to_contain_text(hit.explain().rows[0].working)
        # The prior favours a document that is longer than the average.
        prior = panel.locator("tr").filter(has_text="P(d)")
        is_short = hit.explain().length < index.info()["average_length"]
        expect(prior.locator(".loss")).to_have_count(int(is_short))
    assert pixels_per_gain[0] == pytest.approx(pixels_per_gain[1], rel=0.03)


def test_html_in_documents_and_queries_stays_text(page, attack):
    query = f"zebra {attack}"
    visit(page, f"/?{urlencode({'q': query, 'k': 1, 'model': 'rm3', 'open': 'ranking'})}")
    expect(page.locator(".snippet")).to_have_text(f"zebra &amp; {attack}")
    expect(page).to_have_title(f"{query} · ir-lm")
    button(page, "Why this score").click()
    page.locator(".marking input").check()
    expect(page.locator("#marked")).to_contain_text(f"Markup {attack}")
    page.locator("h3 a").click()
    expect(page.locator("#document h2")).to_have_text(f"Markup {attack}")
    assert page.locator("body img, body script").count() == 0
    assert page.evaluate("window.attacked") is None

    visit(page, f"/?{urlencode({'q': 'quagga', 'vs': 'jm', 'vs.lambda': attack})}")
    expect(page.get_by_role("alert")).to_contain_text(attack)
    expect(page.locator(".facts")).to_have_text("note: <b>bold</b>")
    expect(page.locator("mark")).to_have_text(["quagga"])
    assert page.locator("body img, body script, body b").count() == 0

    visit(page, f"/?{urlencode({'q': '🦓 #combine(moon #nope(tide))', 'operators': 'true'})}")
    expect(page.get_by_role("alert").locator("mark")).to_have_text("#nope")


def test_a_minimal_index_offers_only_what_it_can_do(page, minimal_folder):
    serve_in_process(page, Index.open(minimal_folder))
    visit(page, "/?q=gulf+stream&model=bm25&open=ranking&open=model:1:gulf-stream")
    expect(page.locator("h3").first).to_have_text("gulf-stream")
    expect(page.locator(".panel.model").first).to_contain_text("no language model")
    for absent in ("h3 a", "#sort", "#meaning", ".toggle:has-text('sdm')"):
        expect(page.locator(absent)).to_have_count(0)


class LetterCounts:
    """An encoder that needs no pretrained model."""

    def encode(self, texts):
        return [[1 + text.count(letter) for letter in "aeiost"] for text in texts]


def test_an_index_that_starts_empty_and_has_passages_and_meaning(page):
    index = Index.build([], passages=4, encoder=LetterCounts())
    serve_in_process(page, index)
    visit(page, "/")
    expect(page.locator("#welcome")).to_contain_text("no documents yet")
    text = "Moon pulls seas upward. Tides follow every day. Tides turn mill wheels."
    index.add([{"id": "a", "text": text, "kind": 2**60 + 1}, {"id": "b", "text": "Green hills."}])
    page.keyboard.type("tides wheels\n")
    expect(page.locator("h3")).to_have_text(["a"])
    page.get_by_label(f"{2**60 + 1} 1").check()
    expect(button(page, "Clear filters")).to_be_visible()
    expect(page.locator("h3")).to_have_text(["a"])
    button(page, "Clear filters").click()
    expect(button(page, "Clear filters")).to_have_count(0)
    expect(page.locator("#collection")).to_have_text("2 documents")
    page.get_by_label("Every passage").check()
    expect(page.locator(".summary h2")).to_have_text("2 passages")

    page.get_by_label("Search by meaning").check()
    expect(page.locator(".summary h2")).to_have_text("4 passages")
    button(page, "Why this score").first.click()
    best = index.search("tides wheels", preset="semantic")[0]
    votes = page.locator(".panel.why table").first
    expect(votes.locator("tbody th")).to_have_text(["The words", "The encoder"])
    shown = map(as_number, votes.locator("td:last-child").all_inner_texts())
    expected = [*(vote.vote for vote in best.explain().votes), best.score]
    assert list(shown) == pytest.approx(expected, abs=0.001)
    page.locator("h3 a").first.click()
    expect(page.locator(".text")).to_have_text(text)
    expect(page.locator("#passage")).to_have_text(best.passage.fields["text"])
