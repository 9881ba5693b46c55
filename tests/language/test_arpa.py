import math
import random

import pytest

from ir_lm import NgramModel, VariableLengthModel, load_model
from ir_lm.errors import InputError, ParameterError
from tests.language.corpora import generated

# The trigram's last two words are no bigram, as happens after pruning.
PRUNED = """\
\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-1.5\t<unk>
-99\t<s>\t-0.5
-0.7\t</s>
-0.6\ttea\t-0.25
-0.8\ttime\t-0.125

\\2-grams:
-0.2\t<s> tea\t-0.1
-0.3\ttime </s>

\\3-grams:
-0.05\t<s> tea time

\\end\\
"""


def loaded(tmp_path, text):
    (tmp_path / "m.arpa").write_bytes(text.encode())
    return load_model(tmp_path / "m.arpa")


def assert_same_scores(model, theirs, texts):
    expected = [sum(score for score, _, _ in theirs.full_scores(text)) for text in texts]
    assert model.logprobs(texts) / math.log(10) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "text",
    [
        PRUNED,
        "\ufeff" + PRUNED.replace("\n", "\r\n"),
        "Made by another toolkit.\n\n" + PRUNED.replace("\t", "  ").replace("=", " = "),
        PRUNED.replace("<unk>", "<UNK>"),
    ],
)
def test_backing_off_by_hand(tmp_path, text):
    scores = loaded(tmp_path, text).logprobs(["tea time", "tea tea time", "milk"]) / math.log(10)
    twice = -0.2 + (-0.1 - 0.25 - 0.6) + (-0.25 - 0.8) - 0.3
    assert scores == pytest.approx([-0.2 - 0.05 - 0.3, twice, -0.5 - 1.5 - 0.7])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "no \\\\data"),
        ("\\end\\", "", "stops before"),
        ("ngram 2=2", "ngram 2=999999999999", "promises 999999999999 2-grams, but there are 2"),
        ("ngram 2=2", "ngram 5=2", "line 3: expected 'ngram 2=COUNT'"),
        ("\\2-grams:", "\\3-grams:", "line 13: expected .2-grams"),
        ("-0.3\ttime", "x\ttime", "line 15: .* not a number"),
        ("-0.3\ttime", "nan\ttime", "line 15: .* not a number"),
        ("-0.3\ttime", "0.3\ttime", "line 15: .* at most 0"),
        ("tea\t-0.25", "tea\tx", "line 10: .* not a number"),
        ("time </s>", "time", "line 15: expected a log probability, 2 words"),
        ("time </s>", "time out", "line 15: 'out' is not among the 1-grams"),
        ("time </s>", "<s> tea", "'<s> tea' is listed twice"),
        ("</s>", "end", "</s> is not among the 1-grams"),
    ],
)
def test_a_broken_file_says_where_and_why(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, PRUNED.replace(old, new))


@pytest.mark.parametrize(("word", "message"), [("out", "'out' is not"), ("a\0b", ".* NUL")])
def test_lines_are_counted_across_blocks(tmp_path, word, message):
    blank_lines = 100_000
    text = PRUNED.replace("-0.3\ttime </s>", (" " * 50 + "\n") * blank_lines + f"-0.3\ttime {word}")
    with pytest.raises(InputError, match=f"line {blank_lines + 15}: {message}"):
        loaded(tmp_path, text)


@pytest.mark.parametrize("order", [1, 3, 20])
def test_a_model_survives_the_round_trip(tmp_path, order):
    model, texts = NgramModel.train(generated(1, 200), order), generated(2, 50, words=90)
    model.save(tmp_path / "m.arpa.gz")
    load_model(tmp_path / "m.arpa.gz").save(tmp_path / "again.lm")
    assert load_model(tmp_path / "again.lm").logprobs(texts) == pytest.approx(model.logprobs(texts))


def test_what_arpa_cannot_hold_is_refused(tmp_path, story):
    with pytest.raises(ParameterError, match="fixed order"):
        VariableLengthModel.over(story).save(tmp_path / "m.arpa")
    with pytest.raises(ParameterError, match="lacks its training text"):
        loaded(tmp_path, PRUNED).corpus.count("tea")


@pytest.mark.parametrize("smoothing", ["kneser-ney", "witten-bell", "jm", "additive", "ml"])
@pytest.mark.parametrize("order", [2, 5])
def test_kenlm_gives_our_scores(tmp_path, kenlm, smoothing, order):
    model = NgramModel.train(seen := generated(1, 500), order, smoothing)
    model.save(tmp_path / "m.arpa")
    texts = seen[:100] if smoothing == "ml" else [*generated(2, 200, words=90), ""]
    assert_same_scores(model, kenlm.Model(str(tmp_path / "m.arpa")), texts)


@pytest.mark.parametrize("name", ["test", "test_nounk", "toy0", "toy1"])
def test_we_give_kenlms_scores_on_its_own_files(real_data, kenlm, name):
    path, source = real_data / f"arpa/{name}.arpa", random.Random(0)
    rows = [line.split("\t") for line in path.read_text().splitlines()]
    pieces = [row[1].replace("<s>", "").replace("</s>", "") for row in rows if len(row) > 1]
    texts = [" ".join(source.choices([*pieces, "zebra"], k=3)) for _ in range(2000)]
    assert_same_scores(load_model(path), kenlm.Model(str(path)), pieces + texts)
