import gzip
import io
import json
import math

import pytest

from ir_lm import Index
from tests.language.corpora import STORY

TEXT = "\n".join(STORY) + "\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, story):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "story.txt").write_text(TEXT)
    (tmp_path / "rules.txt").write_text("S -> N 'sat' [1]\nN -> 'cats' [0.25] | 'dogs' [0.75]")
    story.save("story.lm")
    return tmp_path


def test_every_kind_of_source_trains_the_same_model(cli, folder, story, monkeypatch):
    records = [json.dumps({"id": n, "text": s.replace(" on", "\non")}) for n, s in enumerate(STORY)]
    (folder / "docs.jsonl").write_text("\n".join(records))
    (folder / "saved.txt").write_text("\ufeff" + TEXT.replace("\n", "\r\n\r\n"))
    (folder / "wide.txt").write_text(TEXT, "utf-16")
    (folder / "story.gz").write_bytes(gzip.compress(TEXT.encode()))
    (folder / "book.txt").write_text(TEXT.replace("\n", "\n\n").replace(" on", "\non"))
    (folder / "lead.txt").write_text(TEXT.replace("\n", ". ").title())
    Index.build("docs.jsonl", "index")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    plain = ["story.txt", "docs.jsonl", "saved.txt", "story.gz", "lead.txt", "index", "-"]
    for source in [*plain, "wide.txt --encoding utf-16", "book.txt --wrapped"]:
        trained = cli("lm", "train", *source.split(), "--output", "m", "--order", 3)
        assert (trained.status, trained.out) == (0, ""), trained.err
        fit = json.loads(cli("lm", "perplexity", "m", "story.txt", "--json").out)
        assert fit["perplexity"] == pytest.approx(story.perplexity(STORY)), source
    by_line, by_document = (cli("lm", "score", "m", text).out for text in plain[:2])
    assert by_line == by_document


def test_pretokenized_is_remembered(cli):
    assert "1 of 2 words unknown" in cli("lm", "perplexity", "story.lm", "The cat").out
    cli("lm", "train", "story.txt", "-o", "m")
    assert "0 of 2 words unknown" in cli("lm", "perplexity", "m", "The cat!").out


def test_score_prints_a_line_for_each(cli, story):
    scores = cli("lm", "score", "story.lm", "story.txt", "--log10").out.split()
    assert [*map(float, scores)] == pytest.approx(story.logprobs(STORY) / math.log(10), abs=1e-6)
    (row,) = json.loads(cli("lm", "score", "rules.txt", "sat cats", "--json").out)
    assert row == {"logprob": None, "words": 2, "unknown": 0}


def test_order_prints_a_line_for_each_bag(cli, folder):
    (folder / "bags").write_text("mat the on sat cat the\n\nsaw \x1b[2J a dog the\n")
    lines = cli("lm", "order", "story.lm", "bags").out.split("\n")
    assert lines == ["the cat sat on the mat", "", "the dog saw a \\x1b[2J", ""]
    found = cli("lm", "order", "story.lm", "bags", "--method", "kay", "--search", "astar", "--json")
    assert json.loads(found.out)[0]["proven"] is True


def test_compare_reports_every_method(cli):
    cli("lm", "convert", "story.lm", "--output", "m.arpa")
    rows = json.loads(cli("lm", "compare", "story.txt", "story.lm", "m.arpa", "--json").out)
    assert [row["method"] for row in rows] == ["mixture", "ngram", "variable", "kay", "ngram"]
    assert (rows[3]["bleu"], rows[3]["exact"]) == (pytest.approx(100), 6)
    assert rows[1]["bleu"] == rows[4]["bleu"]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        (["phrases", "story.lm", "-n", 1], "on the 6 2"),
        (["phrases", "story.lm", "-n", 1, "--longest"], "the cat sat on the 2 5"),
        (["phrases", "story.lm", "--count", "the cat"], "the cat 3 4 0.7500"),
        (["phrases", "story.lm", "--bag", "bird a saw"], "saw a bird 1 1 1.0000"),
        (["predict", "rules.txt", "-n", 1], "dogs 0.750000"),
        (["parse", "rules.txt", "cats sat"], "-1.386294 (S (N cats) sat)"),
        (["order", "rules.txt", "sat dogs"], "dogs sat"),
        (["info", "story.lm"], "words: 44"),
    ],
)
def test_last_lines(cli, arguments, expected):
    assert cli("lm", *arguments).out.splitlines()[-1].split() == expected.split()


def test_sample_is_seeded(cli, story):
    assert cli("lm", "sample", "story.lm", "--seed", 1).out.splitlines() == story.sample(10, seed=1)


def test_unigram_and_suggest_read_an_index(cli):
    Index.build(dict(enumerate(STORY)), "index", stopwords="function-words")
    listed = cli("lm", "unigram", "index", "0", "1", "--model", "ml", "-n", 1, "--json", "-o", "m")
    assert json.loads(listed.out) == {"sat": pytest.approx(1 / 3)}
    assert float(cli("lm", "score", "m", "cats").out) == pytest.approx(math.log(1 / 6))
    assert cli("suggest", "index", "dog sa", "-n", 1).out == "dog sat\n"
    assert json.loads(cli("suggest", "index", "log sat", "--group", "--json").out) == [
        "sat on the log"
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train story.txt --output story.txt", "would be lost"),
        ("train missing.txt --output m", "missing.txt"),
        ("train story.lm --output m", "not UTF-8"),
        ("train story.txt --output no/m", "no folder"),
        ("perplexity story.txt story.lm", "not a model"),
        ("perplexity missing.lm story.txt", "missing.lm"),
        ("score story.lm missing.txt", "missing.txt"),
        ("sample . ", "is a folder"),
        ("sample story.lm --seed=-1", "seed"),
        ("order story.lm story.txt --method magic", "choose from mixture"),
        ("phrases rules.txt", "lm train"),
        ("parse story.lm story.txt", "not a grammar"),
        ("convert story.lm --output story.lm", "also an input"),
    ],
)
def test_a_mistake_gives_one_message(cli, folder, arguments, message):
    outcome = cli("lm", *arguments.split())
    assert (outcome.status, outcome.out, outcome.err.count("error:")) == (1, "", 1)
    assert message in outcome.err
    assert (folder / "story.txt").read_text() == TEXT


@pytest.mark.parametrize("command", ["perplexity", "order"])
def test_a_mistyped_file_name_is_not_taken_for_text(cli, command):
    outcome = cli("lm", command, "story.lm", "heldout")
    assert (outcome.status, outcome.out) == (1, "")
    assert "heldout" in outcome.err


def test_only_text_that_could_be_a_file_name_gets_a_notice(cli):
    assert "no such file" not in cli("lm", "score", "story.lm", "The cat sat.").err
    for text in ("cat", "my story.txt"):
        assert "no such file" in cli("lm", "score", "story.lm", text).err
