"""The commands that build, change, search and inspect an index."""

import io
import json
import math
import shutil
from pathlib import Path

import pytest

from ir_lm import RM3, Dirichlet, Index, read_run
from tests import naive, samples

RECORDS = [
    {"id": "007", "title": "Red apples", "text": "Apples are red; apples keep.", "year": 1999},
    {"id": "b", "title": "Pears", "text": "A green pear beside a red apple.", "year": 2005},
    {"id": "c", "text": "Plums \x1b[31m[bold]ripen[/bold]", "year": 2010},
    {"id": "empty", "text": "the"},
]


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    (folder / "docs.jsonl").write_text("\n".join(map(json.dumps, RECORDS)))
    (folder / "more.tsv").write_text("b\tfigs\nd\tdates\n")
    (folder / "topics.tsv").write_text("1\tred apple\n2\tthe\nb\tpear plum\n")
    (folder / "other.run").write_text("1 Q0 c 1 9 x\n1 Q0 b 2 8 x\n1 Q0 007 3 7 x\n")
    (folder / "foreign.run").write_text("1 Q0 zzz 1 9 x\n")
    (folder / "stray.run").write_text("9 Q0 b 1 9 x\n")
    (folder / "nothing.jsonl").write_text("")
    Index.build(folder / "docs.jsonl", folder / "index", stopwords="function-words")
    return folder


@pytest.fixture(autouse=True)
def index(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "work"))
    return Index.open("index")


@pytest.fixture
def found(cli):
    def search(*arguments):
        outcome = cli("search", "index", *arguments, "--json")
        assert outcome.status == 0, outcome.err
        return [(hit["id"], hit["score"]) for hit in json.loads(outcome.out)]

    return search


def test_demo(cli):
    outcome = cli("demo")
    assert outcome.status == 0
    assert all(word in outcome.out for word in ("Dirichlet", "Jelinek-Mercer", "P@10", "R@10"))


def test_index_takes_analysis_options_and_info_shows_them(cli):
    flags = "--language german --stopwords none --splitting plain --stemmer none --minimal"
    flags += " --threads 1 --memory 8MB"
    built = cli("index", "docs.jsonl", "--index", "new", *flags.split())
    assert built.out.startswith("indexed 4 documents")
    facts = json.loads(cli("info", "new", "--json", "--term", "Apples").out)
    assert [facts[name] for name in ("documents", "language", "minimal")] == [4, "de", True]
    assert [facts["term"][0][name] for name in ("term", "df", "cf")] == ["apples", 1, 3]
    assert cli("analyze", "new", "Die Häuser").out == "die häuser\n"
    assert cli("search", "new", "plums").out.split()[::2] == ["1", "c"]


def test_info_and_analyze_as_text(cli):
    lines = [line.split() for line in cli("info", "index", "--term", "apples").out.splitlines()]
    assert ["empty", "documents", "1"] in lines
    assert lines[-1][:3] == ["appl", "2", "4"]
    assert "stop word" in cli("info", "index", "--term", "the").err
    assert json.loads(cli("analyze", "index", "The apples", "--json").out) == ["appl"]


@pytest.mark.parametrize(
    ("flags", "ranker"),
    [
        ("", None),
        ("--model dirichlet --mu 7", Dirichlet(7)),
        ("--model dirichlet --mu auto", Dirichlet(None)),
        ("--model jm --lambda 0.2 --background df", samples.JelinekMercer(0.2, background="df")),
        ("--model two-stage --mu 3 --lambda 0", samples.TwoStage(3, 0)),
        ("--model absolute --delta 0.1", samples.AbsoluteDiscount(0.1)),
        ("--model additive --alpha 0.1", samples.Additive(0.1)),
        ("--model spud --mu 2", samples.Spud(2)),
        ("--model bm25 --k1 0.9 --b 0.4", samples.BM25(0.9, 0.4)),
        ("--model dirichlet+rm3 --mu 7 --set rm3.terms=2", Dirichlet(7) >> RM3(terms=2)),
        ("--preset best", "best"),
        ("--model rm3 --set relevant=b --set exclude=False", RM3(relevant=["b"])),
        ("--relevant c", RM3(relevant=["c"])),
        ("--like b", RM3(relevant=["b"], exclude=True)),
    ],
    ids=str,
)
def test_ranking_flags_give_pythons_results(found, index, flags, ranker):
    assert found("red apple", *flags.split()) == naive.results(index.search("red apple", ranker))


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        (["red", "-k", "1"], ["007"]),
        (["red plum", "--where", "year>=2000", "--where", "year<2010"], ["b"]),
        (["red plum", "--id", "007"], ["007"]),
        (["-pear red", "--operators"], ["007"]),
        (["-pear"], ["b"]),
        (["", "--like", "007"], ["b"]),
    ],
)
def test_matching_flags(found, arguments, ids):
    assert [id for id, _ in found(*arguments)] == ids


def test_search_shows_titles_and_snippets_and_keeps_text_as_text(cli):
    assert (
        cli("search", "index", "keep apple", "-k", "1")
        .out.splitlines()[0]
        .endswith("007  Red apples")
    )
    assert "beside a [red] apple" in cli("search", "index", "red").out
    shown = cli("search", "index", "plum", "--explain").out
    assert "\x1b" not in shown
    assert "[bold]ripen[/bold]" in shown


def test_results_are_utf8_whatever_the_locale(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("sys.stdout", pipe := io.TextIOWrapper(io.BytesIO(), "cp1252"))
        cli("analyze", "index", "北")
    assert pipe.buffer.getvalue().decode().strip() == "北"


def test_explanations_in_json_add_up(cli):
    for hit in json.loads(cli("search", "index", "red plum", "--explain", "--json").out):
        assert sum(row["contribution"] for row in hit["explanation"]) == pytest.approx(hit["score"])


@pytest.mark.parametrize(("query", "notice"), [("the", "--stopwords none"), ("yak", "left out")])
def test_notices_go_to_standard_error(cli, query, notice):
    outcome = cli("search", "index", query, "--json")
    assert (outcome.status, json.loads(outcome.out)) == (0, [])
    assert notice in outcome.err


def test_run_writes_a_trec_file_and_reports_its_model(cli, index):
    outcome = cli(
        "run", "index", "topics.tsv", "--output", "out", "--tag", "mine", "--exclude-own-id"
    )
    rows = [line.split() for line in Path("out").read_text().splitlines()]
    assert [" ".join(row[:4] + row[5:]) for row in rows] == [
        *("1 Q0 007 1 mine", "1 Q0 b 2 mine", "b Q0 c 1 mine")
    ]
    assert float(rows[0][4]) == pytest.approx(index.search("red apple").scores[0])
    assert str(index.resolve()) in outcome.err
    assert "query 2 has no results" in outcome.err
    assert outcome.out == ""
    assert cli("run", "index", "topics.tsv", "--output", "-", "-k", "1").out.count("\n") == 2


def test_rerank_scores_documents_that_do_not_match_too(cli):
    command = ("rerank", "index", "topics.tsv", "other.run", "--output", "out")
    assert cli(*command, "--model", "ml").status == 0
    ranking = read_run("out")["1"]
    assert (list(ranking.ids), ranking.scores[-1]) == (["007", "b", "c"], -math.inf)
    cli(*command, "-k", "2")
    assert list(read_run("out")["1"].ids) == ["b", "c"]


def test_add_delete_compact_and_verify(cli, found):
    assert cli("add", "index", "more.tsv", "--replace").out.startswith("added 1, replaced 1")
    assert cli("add", "index", "more.tsv", "--duplicates", "skip").out.startswith("added 0")
    assert (
        cli("delete", "index", "007", "zzz", "--ignore-missing").out == "deleted 1; 4 documents\n"
    )
    before = found("red figs dates plums")
    assert [id for id, _ in before] == ["d", "b", "c"]
    assert cli("compact", "index").status == 0
    assert Index.open("index").info()["segments"] == 1
    assert found("red figs dates plums") == before
    assert cli("verify", "index").out == "intact: 4 documents\n"


@pytest.mark.parametrize(
    "content",
    [
        "007\nc\n",
        "\ufeff007\r\n\r\n c \t\r\n",
        "007\rc",
        "007\nc\n007",
    ],
    ids=ascii,
)
def test_id_lists_as_people_save_them(cli, found, content):
    Path("ids.txt").write_bytes(content.encode())
    assert sorted(id for id, _ in found("red plum", "--ids-from", "ids.txt")) == ["007", "c"]
    assert cli("delete", "index", "--ids-from", "ids.txt").status == 0
    assert Index.open("index").ids() == ["b", "empty"]


@pytest.mark.parametrize("line", ["7", '"007"', "doc_id"])
def test_a_listed_id_that_the_index_lacks_is_named(cli, line):
    Path("ids.txt").write_text(f"{line}\nb\n")
    outcome = cli("search", "index", "red", "--ids-from", "ids.txt")
    assert outcome.status == 0
    assert repr(line) in outcome.err
    assert repr(line) in cli("delete", "index", "--ids-from", "ids.txt").err
    assert "b" in Index.open("index")


def test_an_id_list_from_a_spreadsheet(cli):
    Path("ids.csv").write_text("007,checked\n")
    assert "line 1: has several columns" in cli("delete", "index", "--ids-from", "ids.csv").err
    Path("ids.csv").write_text('"007",\n,\n"c",\n')
    assert cli("delete", "index", "--ids-from", "ids.csv").out.startswith("deleted 2")


def test_an_empty_list_gets_a_notice(cli):
    assert "no ids" in cli("search", "index", "red", "--ids-from", "nothing.jsonl").err
    built = cli("index", "docs.jsonl", "--index", "new", "--stopwords", "nothing.jsonl")
    assert "no stop words" in built.err


def test_verify_names_the_damaged_file(cli):
    (segment,) = Path("index").glob("*.segment")
    with segment.open("r+b") as file:
        file.seek(-1, 2)
        file.write(b"\x7f")
    outcome = cli("verify", "index")
    assert (outcome.status, outcome.out) == (1, "")
    assert f"{segment.name} is damaged" in outcome.err


MISTAKES = {
    "index --index new": "source requires an argument",
    "index docs.jsonl": "--index",
    "index missing.jsonl --index new": "missing.jsonl",
    "index nothing.jsonl --index new": "no documents",
    "index docs.jsonl --index index": "--overwrite",
    "index docs.jsonl --index . --overwrite": "holds other files",
    "index docs.jsonl more.tsv --index index --overwrite": "more.tsv, line 1",
    "index docs.jsonl --index new --language xx": "choose from",
    "index docs.jsonl --index new --stopwords missing.txt": "missing.txt",
    "index docs.jsonl --index new --stopwords index": "index",
    "index docs.jsonl --index new --memory lots": "such as 500MB",
    "add index more.tsv": "--duplicates replace",
    "add new more.tsv": "no index",
    "delete index": "at least one id",
    "delete index b 7": "no document '7'",
    "delete index --ids-from missing.txt": "missing.txt",
    "compact docs.jsonl": "is a file",
    "search index": "QUERY",
    "search index red apple": "apple",
    "search new red": "no index",
    "search docs.jsonl/index red": "docs.jsonl",
    "search index red -k 0": "k must be",
    "search index red -k many": "many",
    "search index red --model lm": "choose from auto, dirichlet",
    "search index red --model ml": "cannot search",
    "search index red --model dirichlet --mu 0": "mu must be",
    "search index red --model dirichlet --mu nan": "mu must be",
    "search index red --model jm --lambda 1.5": "lambda must be",
    "search index red --model jm --mu 5": "belongs to --model dirichlet",
    "search index red --background tf": "cf",
    "search index red --preset fast": "choose from best",
    "search index red --model rm3 --set terms": "name=value",
    "search index red --model rm3 --set terms=few": "whole number",
    "search index red --model rm3 --set exclude=no": "exclude",
    "search index red --model prior --set by=year": "'empty' has no value",
    "search index red --where year": "key=value",
    "search index red --like zzz": "no document 'zzz'",
    "search index red --like b --relevant c": "not both",
    "search index #combine(red --operators": "missing",
    "search index caf\udce9": "not valid Unicode",
    "search index red --colour": "--colour",
    "search index red --zzz": "--k, --explain",
    "search index red fox": "too many arguments (fox); put quotes",
    "run index topics.tsv": "--output",
    "run index missing.tsv --output out": "missing.tsv",
    "run index topics.tsv --output docs.jsonl": "holds something else",
    "export ciff index --output topics.tsv": "holds something else",
    "run index topics.tsv --output topics.tsv": "topics.tsv is also an input",
    "run index topics.tsv --ids-from other.run --output other.run": "other.run is also an input",
    "rerank index topics.tsv other.run -k 1 --output other.run": "other.run is also an input",
    "run index topics.tsv --output index/ir-lm-manifest.json": "would replace",
    "run index topics.tsv --output other.run --threads 0": "threads must be",
    "run index topics.tsv --output other.run --model ml": "cannot search",
    "rerank index topics.tsv foreign.run --output other.run": "no document 'zzz'",
    "rerank index topics.tsv stray.run --output out": "not among the topics",
    "info new": "no index",
    "analyze new text": "no index",
    "verify .": "no index",
    "serch index red": "search",
}


@pytest.mark.parametrize(("command", "cause"), MISTAKES.items(), ids=ascii)
def test_a_mistake_gets_one_message_and_changes_no_file(cli, command, cause):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}

    before, outcome = contents(), cli(*command.split())
    assert (outcome.status > 0, outcome.out) == (True, "")
    assert outcome.err.count("error: ") == 1
    assert cause in outcome.err.partition("error: ")[2]
    assert contents() == before


def test_the_help_says_what_lambda_weighs(cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    assert "weight of the collection model" in cli("search", "--help").out


@pytest.mark.parametrize("command", ["sync notes-index notes", "add notes-index notes/a.txt"])
def test_the_default_encoding_can_be_asked_for_over_a_folders(cli, command):
    Path("notes").mkdir()
    Path("notes/a.txt").write_text("thé", encoding="cp1252")
    assert cli("index", "notes", "--index", "notes-index", "--encoding", "cp1252").status == 0
    Path("notes/a.txt").write_text("café", encoding="utf-8")
    assert cli(*command.split(), "--encoding", "utf-8").status == 0
    assert Index.open("notes-index").search("café").ids == ["a"]
