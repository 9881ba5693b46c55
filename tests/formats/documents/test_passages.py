import random
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ir_lm import Document
from ir_lm.formats.documents.passages import cut_batches, cuts
from ir_lm.formats.documents.source import as_batches


def pieces(text, words):
    return [text[start:end] for start, end in pairwise(cuts(text, words))]


@pytest.mark.parametrize(
    ("words", "marked"),
    [
        (4, "The moon pulls. |Seas rise. They fall."),
        (4, "all in lower . |case , too ."),
        (5, "Yes. |Dr. J. Smith paid 3.50. |Why?"),
        (4, "He said “No.” |Then (he left!) |And so on"),
        (3, "Er sagte „Nein.“ |Dann ging er."),
        (4, "Heading\r\n\r\n|A line that\r\nwraps. |End."),
        (3, "eggs\nbrown flour\n|whole milk"),
        (3, "Short. |This one is |far too long |for it. Yes."),
        (3, "plan b. |plan c."),
        (9, "月が引く。「海が上がる。」|それから少しずつ下|がります。"),
        (5, "月亮升起了。|“好！”他说。"),
        (3, "यह है। |वह भी है।"),
        (3, "ما هذا؟ |هذا هو البحر."),
        (3, "달이 뜬다. |바다가 높이 오른다."),
        (4, "น้ำขึ้น |น้ำลงเร็|ว"),
        (1, "one.\n\n\x1c|two"),
        (2, "月。|ab 😀 |cd"),
        (1, "  one \n|two  "),
        (1, " \n "),
        (1, ""),
    ],
)
def test_text_is_cut_where_a_reader_would(words, marked):
    assert pieces(marked.replace("|", ""), words) == marked.split("|")


def test_a_passage_takes_as_many_whole_sentences_as_fit(monkeypatch):
    rng = random.Random(0)
    monkeypatch.setattr("ir_lm.formats.documents.passages._CHARACTERS_AT_ONCE", 7)
    sentences = ["word " * rng.randrange(12) + rng.choice(["end. ", "so?\n"]) for _ in range(300)]
    expected = [""]
    for sentence in sentences:
        if len((expected[-1] + sentence).split()) > 12:
            expected.append("")
        expected[-1] += sentence
    assert pieces("".join(sentences), 12) == expected


def test_repeated_metadata_divides_a_batch_but_never_a_document():
    documents = [Document(id, {"text": "One. " * 50}, {"bulk": "x" * 100_000}) for id in "abcde"]
    batches = list(cut_batches(as_batches(documents), 1))
    assert [(batch.ids[0], len(batch)) for batch in batches] == [
        ("a#1", 100),
        ("c#1", 100),
        ("e#1", 50),
    ]


@given(st.text("ab .!。”)\n\r\t\x1c\xa0月ก\u0e49", max_size=60), st.integers(1, 4))
def test_no_passage_is_blank_or_too_long(text, words):
    passages = pieces(text, words)
    assert "".join(passages) == text
    assert all(1 <= len(passage.split()) <= words for passage in passages) or not text.strip()
