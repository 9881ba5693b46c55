from itertools import permutations

import pytest

from ir_lm import Index
from ir_lm.errors import InputError, StorageError
from ir_lm.suggestions import completion

DOCUMENTS = {
    "1": "Boundary layers thicken. The angle of attack matters.",
    "2": "A turbulent boundary layer separates at a high angle of attack.",
    "3": "Heat transfer in a turbulent boundary\nlayer is studied by studying plates.",
    "4": "We measure heat transfer coefficients near the boundary. Layout is next.",
    "5": "Heat transfer coefficients of Newton's cooling, and heat shields.",
}


@pytest.fixture(scope="module")
def index():
    return Index.build(DOCUMENTS)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("boundary la", ["boundary layer", "boundary layers"]),
        ("heat ", ["heat transfer", "heat transfer coefficients", "heat shields"]),
        ("Heat  TRANSFER", ["Heat transfer coefficients", "Heat transfer in a turbulent"]),
        ("angle o", ["angle of attack"]),
        ("turb", ["turbulent", "turbulent boundary layer"]),
        ("studyi", ["studying"]),
        ("coefficient", ["coefficients"]),
        ("newton’s c", ["newton’s cooling"]),
        ("zebra (heat sh", ["zebra (heat shields"]),
        ("zebra plat", ["zebra plates"]),
        ("zebra ", []),
        ("", []),
        ("*[\\\0", []),
    ],
)
def test_completions_are_surface_phrases_within_a_sentence(index, typed, expected):
    assert index.suggest(typed) == expected


def test_keywords_are_grouped_whatever_their_order(index):
    for words in permutations(["layer", "attack", "boundary", "angle", "zebra"]):
        groups = index.group_keywords(" ".join(words))
        assert groups == ["boundary layer", "angle of attack", "zebra"]
    assert index.suggest("transfer heat")[0] == "heat transfer"


def test_no_phrase_crosses_a_full_stop(index):
    assert index.group_keywords("layout boundary") == ["boundary", "layout"]


def test_suggestions_follow_adds_and_deletes():
    index = Index.build(DOCUMENTS)
    assert "heat shields" in index.suggest("heat s")
    index.add({"6": "heat sinks"})
    index.delete("5")
    assert index.suggest("heat s") == ["heat sinks"]
    assert index.suggest("newt") == []
    index.delete(index.ids())
    assert index.suggest("heat") == []


def test_a_sample_does_not_depend_on_the_indexs_history(monkeypatch):
    monkeypatch.setattr(completion, "_TOKENS_SCANNED", 400)
    documents = {str(n): f"red w{n % 7 * (n % 5)} wine" for n in range(600)}
    changed = Index.build({"gone": "red wx", **dict(list(documents.items())[300:])})
    changed.add(dict(list(documents.items())[:300]))
    changed.delete("gone")
    assert changed.suggest("red w") == Index.build(documents).suggest("red w")
    assert changed.suggest("red w")[0] == "red w0"


@pytest.mark.parametrize(
    ("options", "text", "typed", "first"),
    [
        ({"language": "de"}, "Die großen Häuser", "großen hä", "großen häuser"),
        ({"language": "ru"}, "Языковые модели", "языковые мод", "языковые модели"),
        ({"language": "hi"}, "भाषा विज्ञान", "भाषा वि", "भाषा विज्ञान"),
        ({"language": "tr"}, "ILIK IRMAK", "ılık ır", "ılık ırmak"),
        ({"language": "zh"}, "他在北京大学。", "北京大", "北京大学"),
        ({"tokenizer": str.split}, "New York", "New Y", "New york"),
    ],
)
def test_other_analysers(options, text, typed, first):
    assert Index.build({"1": text}, **options).suggest(typed)[0] == first


def test_refusals(index):
    with pytest.raises(StorageError, match="minimal"):
        Index.build(DOCUMENTS, minimal=True).suggest("heat")
    with pytest.raises(InputError, match="2,000 characters"):
        index.suggest("heat " * 500)
    with pytest.raises(InputError, match="limit of 32"):
        index.group_keywords(" ".join(f"w{n}" for n in range(33)))


def test_a_completion_is_what_documents_have():
    index = Index.build([
        {"id": "a", "title": "The planet Mercury", "text": "Mercury orbits.\n\nOrbits\n\nwobble"},
        {"id": "b",
         "text": "Call asyncio.gather or asyncio.get_loop. The asyncio garbage, merchants"},
    ])  # fmt: skip
    assert index.suggest("mercury ") == ["mercury orbits"]
    assert index.suggest("orbits ") == []
    assert index.suggest("mercury merc") == ["mercury merchants"]
    assert index.suggest("planet wob") == ["planet wobble"]
    assert index.suggest("asyncio.g") == ["asyncio.gather", "asyncio.get_loop"]
    assert index.suggest("asyncio.garb") == index.suggest("asyncio.merc") == []


@pytest.mark.parametrize("before", ["layer -boundary ", "attack OR ", "attack NOT ", 'layer "'])
def test_a_search_boxs_operators_stay_as_typed(index, before):
    assert index.suggest(f"{before}shie") == [f"{before}shields"]


def test_a_context_that_tells_little_is_followed_by_the_commonest_words():
    index = Index.build(
        {"a": "They are yearning.", "b": "year by year", "c": "Yeast, yeast, yeast"}
    )
    index.add({"d": "a year, a year", "gone": "yeah"})
    index.delete("gone")
    assert index.suggest("are yea") == ["are yearning", "are year", "are yeast"]


def test_a_common_next_word_hides_neither_its_phrases_nor_the_other_words():
    endings = ["states"] * 150 + ["states navy"] * 9 + ["stars"] * 5 + ["steel"]
    index = Index.build({str(n): f"united {ending}." for n, ending in enumerate(endings)})
    expected = ["states", "states navy", "stars", "steel"]
    assert index.suggest("united st") == [f"united {ending}" for ending in expected]
