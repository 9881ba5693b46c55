"""Terms stemmed by one release of PyStemmer, met by another."""

import pickle
from importlib.metadata import version
from types import SimpleNamespace

import pytest
import Stemmer

from ir_lm import Index, load_model
from ir_lm.analysis import Analyzer
from ir_lm.analysis import stemmer as stemming
from ir_lm.errors import StorageError
from ir_lm.integrations.ciff import export_ciff, import_ciff

STEMS = {
    "3.0.0": {"international": "intern", "interval": "interv", "skis": "skis"},
    "3.1.0": {"international": "internat", "interval": "interval", "skis": "ski"},
}
# Two releases to come: one changes nothing, and the other changes a stem that is new to us.
STEMS["8.0.0"] = STEMS["3.1.0"]
STEMS["9.0.0"] = STEMS["3.1.0"] | {"rivers": "riv"}
DOCUMENTS = {"law": "international law", "gap": "an interval of interest", "map": "rivers"}
BOTH_WAYS = pytest.mark.parametrize(("old", "new"), [("3.0.0", "3.1.0"), ("3.1.0", "3.0.0")])


@pytest.fixture
def install(monkeypatch):
    """Makes PyStemmer behave as the given release."""

    def install(release, lacking=None):
        def stemmer(algorithm, cache_size):
            real = Stemmer.Stemmer(algorithm, cache_size)
            own = STEMS[release] if algorithm == "english" else {}
            return SimpleNamespace(
                stemWords=lambda words: [own.get(word) or real.stemWord(word) for word in words]
            )

        algorithms = [name for name in Stemmer.algorithms() if name != lacking]
        module = SimpleNamespace(Stemmer=stemmer, algorithms=lambda: algorithms)
        monkeypatch.setattr(stemming, "Stemmer", module)
        for user in ("stemmer", "analyzer"):
            monkeypatch.setattr(f"ir_lm.analysis.{user}.installed_release", lambda: release)

    return install


@pytest.fixture
def build(install, tmp_path, monkeypatch):
    """Builds an index under a release, which version 0.1.0 would have left unrecorded."""
    settings = Analyzer.settings

    def first_settings(analyzer):
        kept = ("language", "stopwords", "stemmer", "tokenizer")
        return {name: settings(analyzer)[name] for name in kept}

    def build(release, documents=DOCUMENTS, recorded=True, **options):
        install(release)
        with monkeypatch.context() as patch:
            if not recorded:
                patch.setattr(Analyzer, "settings", first_settings)
            return Index.build(documents, tmp_path / "index", **options).path

    return build


def stops_for(release):
    return pytest.raises(StorageError, match=f"pip install pystemmer=={release}")


def test_the_release_is_the_packages_own():
    assert Index.build(DOCUMENTS).info()["stemmer_version"] == version("pystemmer")
    assert Index.build(DOCUMENTS, stemmer="none").info()["stemmer_version"] is None


@BOTH_WAYS
@pytest.mark.parametrize("recorded", [True, False])
@pytest.mark.parametrize("minimal", [True, False])
def test_other_stems_are_neither_searched_nor_added(build, install, old, new, recorded, minimal):
    path = build(old, recorded=recorded, minimal=minimal)
    install(new)
    index = Index.open(path)
    with stops_for(old):
        index.search("international")
    with stops_for(old):
        index.add({"new": "international waters"})
    index.add({"sea": "open waters"})
    assert (index.search("rivers").ids, index.search("water").ids) == (["map"], ["sea"])
    assert index.info()["stemmer_version"] == old
    install(old)
    assert Index.open(path).search("international").ids == ["law"]


@BOTH_WAYS
def test_it_can_be_kept_up_and_built_again_without_stemming(build, install, old, new):
    path = build(old)
    install(new)
    index = Index.open(path)
    index.verify()
    index.delete("map")
    index.compact()
    assert index.search([STEMS[old]["international"]]).ids == ["law"]
    assert Index.build(index.documents()).search("international").ids == ["law"]


@pytest.mark.parametrize("release", ["3.0.0", "3.1.0", "8.0.0"])
@pytest.mark.parametrize("minimal", [True, False])
def test_an_unrecorded_release_that_agrees_is_accepted(build, release, minimal):
    index = Index.open(build(release, recorded=False, minimal=minimal))
    assert index.search("international").ids == ["law"]
    index.add({"new": "international"})
    assert index.search("international").ids == ["new", "law"]


@BOTH_WAYS
@pytest.mark.parametrize(("text", "minimal"), [("interesting rivers", False), ("rivers", True)])
def test_terms_that_both_releases_make_pass_to_the_one_that_adds(
    build, install, old, new, text, minimal
):
    path = build(old, {"map": text}, minimal=minimal)
    install(new)
    Index.open(path).add({"law": "international law"})
    assert Index.open(path).search("international").ids == ["law"]
    install(old)
    with stops_for(new):
        Index.open(path).search("international")


def test_adding_checks_more_than_a_sample(build, install):
    documents = {f"d{n}": "interest" for n in range(1000)} | {"d501": "skis"}
    path = build("3.0.0", documents, recorded=False)
    install("3.1.0")
    with stops_for("3.0.0"):
        Index.open(path).add({"new": "skis"})


def test_a_language_that_did_not_change_needs_no_evidence(build, install):
    path = build("3.0.0", {"a": "internationale Häuser"}, language="de", minimal=True)
    install("3.1.0")
    assert Index.open(path).search("internationales Haus").ids == ["a"]


@pytest.mark.parametrize("recorded", [True, False])
def test_an_unknown_release_is_judged_by_the_stored_text(build, install, recorded):
    path = build("3.1.0", recorded=recorded)
    install("8.0.0")
    assert Index.open(path).search("rivers").ids == ["map"]
    install("9.0.0")
    with stops_for("3.1.0"):
        Index.open(path).search("rivers")


def test_an_unknown_release_is_judged_by_every_live_document(build, install):
    documents = {f"d{n}": "the seas" for n in range(1000)} | {"d501": "rivers", "d7": ["Seas"]}
    path = build("3.1.0", documents)
    install("9.0.0")
    index = Index.open(path)
    with stops_for("3.1.0"):
        index.search("seas")
    index.delete("d501")
    assert len(index.search("seas", k=1000)) == 998


def test_a_release_that_lacks_the_language_names_one_that_has_it(build, install):
    path = build("3.1.0", language="de")
    install("3.0.0", lacking="german")
    assert len(list(Index.open(path).documents())) == 3
    with stops_for("3.1.0"):
        Index.open(path).search("law")


@BOTH_WAYS
@pytest.mark.parametrize("recorded", [True, False])
def test_a_worker_is_held_to_the_release_of_its_client(build, install, old, new, recorded):
    sent = pickle.dumps(Index.open(build(old, recorded=recorded)).searcher.analyzer)
    assert pickle.loads(sent).terms("international") == [STEMS[old]["international"]]
    install(new)
    with stops_for(old):
        pickle.loads(sent).terms("international")


@BOTH_WAYS
@pytest.mark.parametrize("options", [{}, {"stopwords": "none"}])
def test_a_ciff_file_carries_the_release(build, install, tmp_path, old, new, options):
    path = build(old)
    install(new)
    export_ciff(Index.open(path), tmp_path / "file.ciff")
    with stops_for(old):
        import_ciff(tmp_path / "file.ciff", **options).search("international")
    install(old)
    assert import_ciff(tmp_path / "file.ciff", **options).search("international").ids == ["law"]


@BOTH_WAYS
def test_a_saved_model_carries_the_release(build, install, tmp_path, old, new):
    model = Index.open(build(old)).collection_model()
    model.save(tmp_path / "model.lm")
    expected = model.perplexity(["international law"])
    assert load_model(tmp_path / "model.lm").perplexity(["international law"]) == expected
    install(new)
    with stops_for(old):
        load_model(tmp_path / "model.lm").perplexity(["international law"])


def test_a_word_too_long_to_stem_is_its_own_term():
    longest = "ha" * (stemming.LONGEST_STEMMED_WORD // 2 - 1) + "ts"
    terms = Analyzer.create().terms(f"{longest} c{longest} the cats")
    assert terms == [longest[:-1], f"c{longest}", "the", "cat"]
