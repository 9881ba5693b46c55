import json

import pytest
from whoosh import analysis, fields, qparser, query, scoring
from whoosh import index as whoosh_index
from whoosh.support.charset import accent_map

from ir_lm import Dirichlet, Index, JelinekMercer
from ir_lm.errors import InputError, ParameterError
from ir_lm.integrations.whoosh import (
    CountedText,
    DirichletWeighting,
    JelinekMercerWeighting,
    LikelihoodQuery,
    WhooshBaseline,
    WhooshTokenizer,
    import_whoosh,
)
from ir_lm.integrations.whoosh.analysis import restore

STEMMING = analysis.StemmingAnalyzer()
FIELDS = {
    "counted": CountedText(STEMMING, stored=True),
    "plain": fields.TEXT(STEMMING),
    "boosted": fields.TEXT(STEMMING, phrase=False, field_boost=2.5),
}
SAMPLE = "The running Dogs' café-owners visited U.S.A. in 3.14 days, generously"


@pytest.fixture(scope="module")
def both(tmp_path_factory, texts):
    """A Whoosh index of three segments with deletions, and ours of the documents that are left."""
    folder = tmp_path_factory.mktemp("whoosh")
    schema = fields.Schema(path=fields.ID(stored=True, unique=True), kind=fields.ID, **FIELDS)
    theirs, items = whoosh_index.create_in(str(folder), schema), list(texts.items())[:330]
    for part in (items[:200], items[200:320], items[320:]):
        writer = theirs.writer()
        for name, text in part:
            values = dict.fromkeys(FIELDS, text or None)
            writer.add_document(path=name, kind=name[0], _stored_counted="other", **values)
        writer.commit(merge=False)
    writer = theirs.writer()
    for name, _ in items[::11]:
        writer.delete_by_term("path", name)
    writer.commit(merge=False)
    del items[::11]
    return theirs, Index.build(items, tokenizer=WhooshTokenizer(STEMMING)), folder


def scores(results):
    return {hit["path"]: hit.score for hit in results}


def expected(ours, text, model):
    return pytest.approx({hit.id: hit.score for hit in ours.search(text, model, 1000)}, abs=1e-6)


@pytest.mark.parametrize("field", FIELDS)
@pytest.mark.parametrize(
    ("weighting", "model"),
    [
        (DirichletWeighting(50), Dirichlet(50)),
        (JelinekMercerWeighting(0.3), JelinekMercer(0.3)),
        (JelinekMercerWeighting(1), JelinekMercer(1)),
    ],
)
def test_whoosh_gives_our_scores(both, queries, field, weighting, model):
    theirs, ours, _ = both
    with theirs.searcher(weighting=weighting) as searcher:
        for text in queries.values():
            asked = LikelihoodQuery(theirs.schema, field, text)
            assert scores(searcher.search(asked, limit=None)) == expected(ours, text, model)
            best = [hit.score for hit in searcher.search(asked, limit=3)]
            assert best == pytest.approx(ours.search(text, model, 3).scores.tolist(), abs=1e-6)


def test_exact_lengths_survive_a_merge(tmp_path):
    theirs = whoosh_index.create_in(
        str(tmp_path), fields.Schema(path=fields.STORED, text=CountedText())
    )
    texts = {"a": "xx " * 1234 + "yy", "b": "yy zz", "c": None, "d": "zz " * 77}
    with theirs.searcher(weighting=DirichletWeighting()) as searcher:
        assert not searcher.search(LikelihoodQuery(theirs.schema, "text", "yy"))
    for name, text in texts.items():
        with theirs.writer() as writer:
            writer.add_document(path=name, text=text)
    theirs.optimize()
    with theirs.searcher(weighting=DirichletWeighting) as searcher:
        assert sorted(searcher.reader().column_reader("text")) == [0, 2, 77, 1235]
        found = scores(searcher.search(LikelihoodQuery(theirs.schema, "text", "yy zz")))
    assert found == expected(Index.build(texts), "yy zz", Dirichlet())


def test_other_queries_only_narrow_and_whoosh_features_work(both):
    theirs, ours, _ = both
    asked, copies = LikelihoodQuery(theirs.schema, "plain", "w0 w0 w7"), query.Term("kind", "c")
    every = {hit.id: hit.score for hit in ours.search("w0 w0 w7", Dirichlet(), 1000)}
    inside = {name: score for name, score in every.items() if name[0] == "c"}
    outside = {name: score for name, score in every.items() if name not in inside}
    with theirs.searcher(weighting=DirichletWeighting()) as searcher:
        for narrowed, wanted, options in [
            ((copies & asked).normalize(), inside, {}),
            (asked, inside, {"filter": copies}),
            (query.AndNot(asked, copies), outside, {}),
        ]:
            found = scores(searcher.search(narrowed, limit=None, **options))
            assert found == pytest.approx(wanted, abs=1e-6) and found, narrowed
        assert ("plain", b"w0") in searcher.search(asked, terms=True)[0].matched_terms()
        assert searcher.search_page(asked, 2, 5)[0].score == pytest.approx(list(every.values())[5])
        for plain in (qparser.QueryParser("plain", theirs.schema).parse("w0 w7"), query.Every()):
            with pytest.raises(ParameterError, match="LikelihoodQuery"):
                searcher.search(plain)
    with theirs.searcher(weighting=scoring.BM25F()) as searcher:
        assert scores(searcher.search(asked, limit=None)).keys() == every.keys()


@pytest.mark.parametrize("field", FIELDS)
def test_an_import_scores_as_a_build_and_needs_no_code(
    both, queries, exactly, tmp_path, cli, field
):
    _, ours, folder = both
    assert cli("import", "whoosh", folder, "--index", tmp_path, "--text-field", field).status == 0
    imported = Index.open(tmp_path)
    assert exactly(imported.search_many(queries)) == exactly(ours.search_many(queries))
    assert imported.analyze(SAMPLE) == [token.text for token in STEMMING(SAMPLE)]


def test_an_import_joins_fields_and_says_what_it_cannot_tell(tmp_path, caplog):
    tags = fields.TEXT(analysis.FancyAnalyzer())
    schema = fields.Schema(key=fields.ID, title=fields.TEXT, body=fields.TEXT, tags=tags)
    theirs = whoosh_index.create_in(str(tmp_path), schema)
    with pytest.raises(InputError, match="no documents"):
        import_whoosh(theirs, text_fields="title")
    with theirs.writer() as writer:
        writer.add_document(key="007", title="red fox", body="red hen", tags="PowerShot")
        writer.add_document(key="b", body="hen")
    matrix = import_whoosh(theirs, text_fields=["title", "body"]).count_matrix()
    assert (matrix.ids, matrix.terms) == (["b", "007"], ["fox", "hen", "red"])
    assert matrix.counts.toarray().tolist() == [[0, 1, 0], [1, 1, 2]]
    assert import_whoosh(theirs, text_fields="tags").search("shot").ids == ["007"]
    assert "cannot be recorded" in caplog.text
    with pytest.raises(ParameterError, match="different analysers"):
        import_whoosh(theirs)
    with pytest.raises(ParameterError, match="choose from key"):
        import_whoosh(theirs, text_fields="title", id_field="id")
    with pytest.raises(InputError, match="no Whoosh index"):
        import_whoosh(tmp_path / "absent")
    segment = next(tmp_path.glob("*.seg"))
    segment.write_bytes(segment.read_bytes()[:200])
    with pytest.raises(InputError, match="damaged"):
        import_whoosh(tmp_path, text_fields="title")


@pytest.mark.parametrize(
    "analyzer",
    [
        analysis.StandardAnalyzer(),
        analysis.StandardAnalyzer(stoplist=[], minsize=3, maxsize=6),
        analysis.SimpleAnalyzer(),
        analysis.KeywordAnalyzer(lowercase=True, commas=True),
        analysis.IDAnalyzer(),
        analysis.LanguageAnalyzer("de"),
        analysis.StemmingAnalyzer(ignore=["running"]) | analysis.CharsetFilter(accent_map),
        analysis.NgramAnalyzer(2, 3),
        analysis.NgramWordAnalyzer(2, 4, at="end"),
    ],
)
def test_usual_analysers_are_restored_from_their_names(analyzer):
    name = WhooshTokenizer(analyzer).__qualname__
    assert restore(name)(SAMPLE) == [token.text for token in analyzer(SAMPLE, mode="index")]
    assert restore(name).__qualname__ == name


def test_any_other_analyser_is_passed_again(tmp_path):
    tokenizer = WhooshTokenizer(analysis.RegexTokenizer() | analysis.ReverseTextFilter())
    Index.build({"d": "abc"}, tmp_path, tokenizer=tokenizer)
    assert Index.open(tmp_path, tokenizer=tokenizer).search("abc").ids == ["d"]
    with pytest.raises(ParameterError, match="pass it again"):
        Index.open(tmp_path).search("abc")
    with pytest.raises(ParameterError, match="cannot be made"):
        restore('whoosh:[["eval", "1"]]')


def test_the_baseline_is_whooshs_own_ranking():
    texts = {"a": "red foxes ran", "b": "red red hens and more words", "c": "owls"}
    run = WhooshBaseline(texts).search_many({"1": "red fox: (AND", "2": "the"}, k=5)
    assert list(run["1"]) == ["a", "b"] and run["2"] == {}


def test_experiment_takes_whoosh_as_a_model(cli, files):
    given = ["--docs", files / "corpus.jsonl", "--topics", files / "queries.tsv"]
    given += ["--qrels", files / "qrels.txt", "--model", "whoosh", "--model", "jm", "--lambda", 0.7]
    figures = json.loads(cli("experiment", *given, "--json").out)
    assert list(figures) == ["whoosh", "jm"]
    assert 0.1 < figures["whoosh"]["AP"] != figures["jm"]["AP"]
