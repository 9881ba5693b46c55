"""Text that is stored without its terms comes back byte for byte."""

import random

import numpy as np
import pytest

from ir_lm import Document, Index
from ir_lm.errors import DamagedError
from ir_lm.formats.documents import batches
from ir_lm.storage.files.folder import MemoryFolder
from ir_lm.storage.segment import chunks
from ir_lm.storage.segment.stored_text import STORED_TEXT
from ir_lm.storage.segment.token_codes import FIRST_RARE

WORDS = """the The THE a A i I of tide Tides TIDES daily Daily hoping ebb x Wi-Fi wifi 3.14 c++
internationalisation Internationalisations pneumonoultramicroscopicsilicovolcanic Éclair éclair
École Ärger straße İstanbul ǅ Волны волна Река ёж и И Ωμέγα ք ֆ Ֆ 猫が好き ไทย 😀"""
PIECES = [*WORDS.split(), "e\u0301", "hy-\nphen", "q" * 300, "-" * 300, "\0", "\x10", '"\\']
BETWEEN = [" ", " ", " ", "", "  ", ", ", "\n", "\u00a0", "@"]


def reversed_words(text):
    return [word[::-1] for word in text.replace("\0", " ").split()][::-1]


@pytest.fixture
def always_abridged(monkeypatch):
    monkeypatch.setattr(chunks, "_LEAST_ABRIDGED_CHARACTERS", 1)
    monkeypatch.setattr(chunks, "_LEAST_CHARACTERS_PER_TOKEN", 0)


def random_documents(seed, count):
    chance = random.Random(seed)

    def text():
        words = chance.choices(PIECES, k=chance.choice([1, 2, 5, 60]))
        return "".join(word + chance.choice(BETWEEN) for word in words)

    for number in range(count):
        names = chance.sample(["title", "text", "abstract"], chance.randint(1, 3))
        fields = {name: text() for name in names} | {"rule": "***"}
        yield Document(str(number), fields, {"n": number} if number % 3 else {})


def stored_bytes(index):
    return sum(segment.data.size_of("stored") for segment in index.snapshot.segments)


def assert_holds(index, documents):
    assert list(index.documents()) == documents
    assert [index.document(each.id) for each in documents] == documents


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"stopwords": "lucene", "splitting": "plain"},
        {"language": "ru"},
        {"language": "fr"},
        {"tokenizer": reversed_words},
    ],
)
def test_any_text_comes_back_after_a_build_and_a_merge(always_abridged, options):
    documents = list(random_documents(len(options), 120))
    index = Index.build(documents, **options)
    assert_holds(index, documents)
    last = Document("ready", {"text": ["Ready", "made"], "title": "Tides"})
    index.add([last])
    index.delete([each.id for each in documents[::4]])
    live = [each for number, each in enumerate(documents) if number % 4]
    assert_holds(index, [*live, last])
    index.compact()
    index.verify()
    assert_holds(index, [last, *live])


@pytest.mark.parametrize("duplicates", ["skip", "replace"])
def test_many_batches_with_repeated_ids_come_back(always_abridged, monkeypatch, duplicates):
    monkeypatch.setattr(batches, "BATCH_SIZE", 20_000)
    given = [
        Document(str(number % 170), each.fields, each.metadata)
        for number, each in enumerate(random_documents(5, 200))
    ]
    index = Index.build(given, duplicates=duplicates, threads=2)
    assert_holds(index, given[:170] if duplicates == "skip" else given[30:])


def test_terms_too_rare_for_a_code_of_their_own_come_back(always_abridged):
    words = [f"{'wW'[number % 2]}{number}" for number in range(FIRST_RARE + 600)]
    documents = [Document(str(n), {"text": " ".join(words[n::40])}) for n in range(40)]
    assert_holds(Index.build(documents, splitting="plain", stemmer="none"), documents)


def test_the_words_of_a_replaced_row_are_not_counted(always_abridged):
    pairs = [("a", "Tides tides tides, lagoons"), ("b", "tide"), ("a", "Moon")]
    index = Index.build(pairs, duplicates="replace")
    fresh = Index.build(pairs[1:])
    for _ in range(2):
        index.verify()
        assert index.term_info("tides lagoon moon") == fresh.term_info("tides lagoon moon")
        assert index.document_model("b").top(2) == fresh.document_model("b").top(2)
        assert index.snapshot.statistics.vocabulary == 2
        index.compact()
    assert "lagoon" not in index.snapshot.segments[0].terms.strings.tolist()


@pytest.mark.parametrize("between", ["\n", "=" * 900, " A HEADING IN CAPITALS " * 20])
def test_prose_takes_under_half_the_room_even_after_text_without_its_terms(request, between):
    prose = [each.text for each in Index.build("data/corpus.jsonl").documents()]
    text = between.join(["\n".join(prose[:3]), "\n".join(prose[3:])])
    whole = Index.build({"long": text})
    request.getfixturevalue("always_abridged")
    abridged = Index.build({"long": text})
    assert abridged.document("long").text == text
    assert stored_bytes(abridged) < stored_bytes(whole) / 2


def test_a_large_batch_is_abridged_and_a_small_one_is_not():
    for count, is_whole in [(100, True), (30_000, False)]:
        index = Index.build({str(number): "the moon pulls the tides" for number in range(count)})
        reader = index.snapshot.segments[0].reader(STORED_TEXT)
        assert (b"moon" in reader._decompressed(0)) == is_whole


def test_marks_that_outrun_the_tokens_are_reported(always_abridged, monkeypatch):
    save = MemoryFolder.save

    def save_wrongly(self, kind, arrays, settings):
        if kind == "segment":
            arrays = arrays | {"token_codes": np.zeros_like(arrays["token_codes"])}
        return save(self, kind, arrays, settings)

    monkeypatch.setattr(MemoryFolder, "save", save_wrongly)
    with pytest.raises(DamagedError, match="stored text does not agree"):
        Index.build({"a": "red apple"}).document("a")
