"""An experiment's report in a real browser: on paper, and on a phone."""

import base64
import re
from collections import Counter
from pathlib import Path

import pypdfium2
import pytest

from ir_lm import Index, experiment

pytest.importorskip("matplotlib")
pytest.importorskip("jinja2")

DATA = Path(__file__).parents[2] / "data"
SYSTEMS = {
    "dirichlet:mu=2000,background=df": "dirichlet:mu=2000,background=df",
    "a_run_from_another_engine_with_a_very_long_name.run": "jm:lambda=0.9",
    "two-stage:mu=500,lambda=0.3": "two-stage:mu=500,lambda=0.3",
    "bm25": "bm25",
    "jm": "jm",
}
MEASURES = "AP nDCG@10 RR P@5 P@10 R@10 R@100 Bpref"
POINTS_OF_MARGIN = 42

# Every piece of text that is laid out, with its size and its edges.
TEXTS = """() => {
    const texts = [];
    const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
        const node = walker.currentNode;
        const range = document.createRange();
        range.selectNode(node);
        const {left, right, width} = range.getBoundingClientRect();
        const size = parseFloat(getComputedStyle(node.parentElement).fontSize);
        if (width && node.data.trim()) texts.push({text: node.data, size, left, right});
    }
    return texts;
}"""


@pytest.fixture(scope="module")
def report(browser, tmp_path_factory):
    path = tmp_path_factory.mktemp("report") / "report.html"
    index = Index.build(DATA / "corpus.jsonl")
    result = experiment(index, DATA / "queries.tsv", DATA / "qrels.txt", SYSTEMS, MEASURES)
    result.write_report(path, sensitivity=False)
    with browser.new_page() as page:
        page.goto(path.as_uri())
        yield page


def squeezed(text):
    """Without spaces or hyphens, since PDFium reads a hyphen that ends a line as U+FFFE."""
    return re.sub(r"[-\s\ufffe]+", "", text)


def ends_in_a_plot(sheet):
    """Whether there are many lines below the last text. A plot's letters are lines, too."""
    text = sheet.get_textpage()
    bottoms = [text.get_rect(number)[1] for number in range(text.count_rects())]
    lowest = min(bottom for bottom in bottoms if bottom > POINTS_OF_MARGIN)
    return sum(part.get_bounds()[3] < lowest for part in sheet.get_objects(max_depth=1)) > 50


def test_everything_is_printed_on_a4(report):
    assert report.locator("details:not([open])").count() > 10
    document = pypdfium2.PdfDocument(report.pdf(format="A4"))
    sheets = []
    for sheet in document:
        text = sheet.get_textpage()
        rights = [text.get_rect(number)[2] for number in range(text.count_rects())]
        assert max(rights) < sheet.get_width() - POINTS_OF_MARGIN + 2
        # The page's number stands in the bottom margin.
        number = text.get_text_bounded(top=POINTS_OF_MARGIN).strip()
        assert number == str(len(sheets) + 1)
        sheets.append(squeezed(text.get_text_range()).removeprefix(number).removesuffix(number))
    printed = "".join(sheets)

    parts = report.locator("td, tbody th, summary, .document").all_text_contents()
    wanted = Counter(map(squeezed, parts))
    assert [part for part, count in wanted.items() if printed.count(part) < count] == []

    headings = report.locator("h2, h3, summary, .part, .lead").all_text_contents()
    for sheet, text in zip(document, sheets, strict=True):
        assert not text.endswith(tuple(map(squeezed, headings))) or ends_in_a_plot(sheet)


def test_everything_can_be_read_at_390_pixels(report):
    report.set_viewport_size({"width": 390, "height": 800})
    report.evaluate("document.querySelectorAll('details').forEach(part => part.open = true)")
    texts = report.evaluate(TEXTS)
    report.reload()
    assert len(texts) > 2000
    assert [text for text in texts if text["left"] < 0 or text["right"] > 390] == []
    assert min(text["size"] for text in texts) >= 11

    # The header is out of sight, so each figure has its column's name.
    label = "cell => getComputedStyle(cell, '::before').content"
    assert report.locator("td").first.evaluate(label) == '"AP"'

    images = report.locator("img").all()
    assert len(images) == 7
    for image in images:
        svg = base64.b64decode(image.get_attribute("src").partition(",")[2]).decode()
        box = image.bounding_box()
        pixels_a_point = box["width"] / float(re.search(r'width="([\d.]+)pt"', svg)[1])
        # Matplotlib draws each letter 100 units high, and scales it to its size in points.
        points = 100 * min(map(float, re.findall(r"scale\(([\d.]+) -", svg)))
        assert points * pixels_a_point >= 10
        assert box["x"] + box["width"] <= 390
