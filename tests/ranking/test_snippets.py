from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm import Document, Index
from ir_lm.analysis.sieve import heads_of, sift
from ir_lm.ranking.results.snippets import WIDTH, Highlighter


@pytest.fixture(autouse=True, scope="module", params=["kernels", "python"])
def either_way(request):
    """A process's first snippets are made without the kernels, and must be the same."""
    with pytest.MonkeyPatch.context() as patch:
        for module in ("ir_lm.analysis.sieve", "ir_lm.ranking.results.stretches"):
            patch.setattr(f"{module}.is_worth_loading", lambda *_: request.param == "kernels")
        yield


def snippet(text, query, **options):
    return Index.build({"d": text}, **options).search(query)[0].snippet


@pytest.mark.parametrize(
    ("text", "query", "marked"),
    [
        ("The  Runner\nwas RUNNING.", "the runs", "The Runner was [RUNNING]."),
        ("😀 é Straße, cafe\u0301!", "strasse café", "😀 é [Straße], [cafe\u0301]!"),
        ("我们在北京大学读书", "北京", "我们在[北京]大学读书"),
        ("“Newton’s” law—motion", "newton motion", "“[Newton’s]” law—[motion]"),
    ],
)
def test_matches_are_marked_as_they_were_written(text, query, marked):
    assert snippet(text, query).marked("[", "]") == marked


def test_custom_tokens_are_marked():
    assert snippet("C++ and C", "C++", tokenizer=str.split).marked("[", "]") == "[C++] and C"
    assert snippet(["New", "York"], ["York"]).marked("[", "]") == "New [York]"


def test_the_stretch_with_most_different_words_is_chosen_and_cut_between_words():
    text = "apple apple apple " + "filler " * 100 + "apple pie " + "filler " * 100
    words = snippet(text, "apple pie").marked("[", "]").split()
    assert words[0] == words[-1] == "…"
    assert [word for word in words[1:-1] if word != "filler"] == ["[apple]", "[pie]"]


def test_text_stays_text_in_html():
    index = Index.build([{"id": "<i>", "title": "<b>", "text": "<script>x & y</script>"}])
    hits = index.search("x <u>")
    assert hits[0].snippet.html() == "&lt;script&gt;<mark>x</mark> &amp; y&lt;/script&gt;"
    for shown in (hits, hits[0].explain(), index.search_many({"<u>": "x"})):
        assert not any(tag in shown._repr_html_() for tag in ("<i>", "<b>", "<u>", "<script>"))


def test_a_title_is_shown_only_when_there_is_nothing_else():
    index = Index.build(
        [Document("a", {"title": "pie"}), Document("b", {"title": "pie", "text": "x"})]
    )
    assert {hit.id: (hit.title, hit.snippet.text) for hit in index.search("pie")} == {
        "a": ("pie", "pie"),
        "b": ("pie", "x"),
    }


_pieces = st.sampled_from(
    [" ", " ", "pie", "北京", "é", "ภาษา", "x" * 90, "y " * 70, "—", "\0", "😀"]
)


@given(st.lists(_pieces, max_size=40).map("".join))
def test_highlights_are_in_order_inside_the_text_and_never_missing(text):
    index, query = Index.build({"d": text}, threads=1), "pie 北京 ภาษา"
    shown, highlights = index.rerank(query, ["d"])[0].snippet
    edges = [edge for pair in highlights for edge in pair]
    assert edges == sorted(set(edges))
    assert len(shown) <= WIDTH + 4
    assert bool(highlights) == bool(index.search(query))
    assert all(0 <= start < end <= len(shown) for start, end in highlights)


@pytest.mark.parametrize("splitting", ["full", "plain"])
def test_highlights_take_in_no_punctuation(splitting):
    text = "Tides¶ «tide» (tide™), 'tide' tide→moon’s, Straße·tide"
    marked = snippet(text, "tide", splitting=splitting).marked("[", "]")
    assert marked == "[Tides]¶ «[tide]» ([tide]™), '[tide]' [tide]→moon’s, Straße·[tide]"


@pytest.mark.parametrize("distance", [100, 14_277, 40_000])
def test_the_rarer_word_is_shown_however_far_down_it_is(distance):
    text = "operator, " * 9 + "filler " * distance + "a walrus " + "filler operator " * 3000
    index = Index.build({"d": text.replace("walrus ", "walrus " + "x " * 200), "e": "operator"})
    hits = index.search("walrus operator")
    shown = hits[hits.index("d")].snippet.marked("[", "]")
    assert "a [walrus] x" in shown
    assert shown[0] == shown[-1] == "…"


def test_a_whole_document_is_marked_as_it_is_stored():
    index = Index.build([{"id": "d", "title": "Tides-", "text": "moon\n\n  " + "tide " * 999}])
    fields = index.highlight("tid* moon", "d", operators="lenient")
    assert fields == index.search("tides moon")[0].highlighted
    assert fields["title"].html() == "<mark>Tides</mark>-"
    assert fields["text"].marked("[", "]") == "[moon]\n\n  " + "[tide] " * 999


@pytest.mark.parametrize("stemmer", ["english", "porter", "none"])
def test_sifting_loses_no_term(stemmer):
    text = "Dying skies' e-mail: É-mail, naïve«ﬁsh 1,000.5 __init__ C++ don't we’ll pos-\nsibility"
    text += " happy hoping relational ability lying gently fly 5mg 2.5ml python3.11 note⁷ IL–6"
    analyzer = Index.build([], stemmer=stemmer).searcher.analyzer
    for term, times in Counter(analyzer.terms(text)).items():
        assert len(analyzer.find(text, frozenset([term]))) == times, term


def test_the_sieve_passes_only_forms_that_may_match():
    letters = Index.build([]).searcher.analyzer.alphabet
    heads = heads_of(frozenset(["cat", "happi"]))
    passed = sift("Cows, cats and cars have happy cattle", letters, heads)
    assert passed == [(6, b"cats"), (25, b"happy"), (31, b"cattle")]


def test_snippets_are_made_ten_at_a_time_in_whatever_order_they_are_read(monkeypatch):
    index = Index.build({f"a{n}": f"tide a{n}" + " sea" * n for n in range(20)})
    index.add({f"b{n}": f"tide b{n}" + " sea" * n for n in range(5)})
    batches = []
    snippets = Highlighter.snippets

    def counted(self, documents):
        batches.append(len(documents))
        return snippets(self, documents)

    monkeypatch.setattr(Highlighter, "snippets", counted)
    hits = index.search("tide", k=25)
    listed = list(hits)
    for hit in listed[::-2] + listed:
        assert hit.snippet.text == hit.passage.text == index.document(hit.id).text
    assert batches == [5, 10, 10]
    assert hits[13].snippet == listed[13].snippet
    assert batches[3:] == [1]
    assert [hit.snippet for hit in hits[3::4]] == [hit.snippet for hit in listed[3::4]]
