"""The manual's examples print what it shows, and its links lead somewhere."""

import re

import pytest

from tests.manual import EXAMPLE, PAGES, ROOT, run_examples, shows

LINK = re.compile(r"\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)")
CODE_SPAN = re.compile(r"`[^`\n]+`")
WITH_EXAMPLES = [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))]


@pytest.mark.parametrize("page", WITH_EXAMPLES, ids=lambda it: it.name)
def test_examples_print_what_the_page_shows(page, tmp_path):
    for example, output in run_examples(page.read_text("utf-8"), tmp_path):
        assert shows(example, output), f"{example['block']}printed:\n{output}"


def test_the_manual_shows_the_study_that_makes_its_quality_table():
    study = (ROOT / "benchmarks/quality.toml").read_text("utf-8")
    assert study in (ROOT / "docs/studies.md").read_text("utf-8")


def test_an_example_with_wrong_or_missing_output_is_noticed(tmp_path):
    shown = '\n```text title="Output"\n{}\n```\n'
    outputs = [shown.format("0.25"), shown.format("0.2..."), shown.format("0.5"), ""]
    page = "\n".join("```python\nprint(1 / 4)\n```\n" + output for output in outputs)
    assert [shows(*each) for each in run_examples(page, tmp_path)] == [True, True, False, False]


@pytest.mark.parametrize("page", PAGES, ids=lambda it: it.name)
def test_links_lead_somewhere(page):
    prose = CODE_SPAN.sub("", EXAMPLE.sub("", page.read_text("utf-8")))
    for name, anchor in LINK.findall(prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", it).replace(" ", "-") for it in headings]
