"""Local data sets, made through ir_datasets' own API. Nothing is downloaded."""

import json
from typing import NamedTuple

import ir_datasets
import pytest
from ir_datasets.formats import BaseDocs, BaseQueries, TrecDoc, TrecQuery, TsvDocs

from ir_lm import Document, Index
from ir_lm.errors import InputError, ParameterError
from ir_lm.integrations.datasets import Dataset

NAME = "irds:local/test"


@pytest.fixture(scope="module", autouse=True)
def registered(files):
    paths = [str(files / name) for name in ("docs.tsv", "queries.tsv", "qrels.txt")]
    ir_datasets.registry.register("local", ir_datasets.create_dataset(paths[0]))
    ir_datasets.registry.register("local/test", ir_datasets.create_dataset(*paths))
    ir_datasets.registry.register("gone", ir_datasets.create_dataset(str(files / "absent")))


def made_of(record):
    class Docs(BaseDocs):
        docs_iter, docs_cls = lambda _: iter([record]), lambda _: type(record)

    class Queries(BaseQueries):
        queries_iter, queries_cls = Docs.docs_iter, Docs.docs_cls

    return Dataset(ir_datasets.Dataset(Docs(), Queries()))


def test_every_command_gives_what_it_gives_for_the_files(cli, files, tmp_path):
    def session(folder, documents, topics, qrels):
        index, run = folder / "index", folder / "run"
        outcomes = [
            cli("index", documents, "--index", index),
            cli("add", index, documents, "--replace"),
            cli("run", index, topics, "--output", run, "-k", 20),
            cli("rerank", index, topics, run, "--output", "-", "--model", "jm"),
            cli("evaluate", qrels, run, "--json"),
            cli("tune", index, topics, qrels, "--mu", "10,100", "--folds", 2, "--json"),
            cli("experiment", "--docs", documents, "--topics", topics, "--qrels", qrels, "--json"),
        ]
        assert [each.status for each in outcomes] == [0] * len(outcomes)
        return [each.out for each in outcomes]

    paths = [files / name for name in ("docs.tsv", "queries.tsv", "qrels.txt")]
    expected = session(tmp_path / "files", *paths)
    assert session(tmp_path / "data set", NAME, NAME, NAME) == expected
    kept = ["--index", tmp_path / "kept"]
    for more in ([], kept, kept, ["--output", tmp_path / "out"]):
        assert cli("experiment", "--dataset", "local/test", "--json", *more).out == expected[-1]
    alone = cli("experiment", "--dataset", NAME, "--run", tmp_path / "files/run", "--json")
    assert list(json.loads(alone.out)) == ["run"]
    assert cli("lm", "train", NAME, "--output", tmp_path / "model", "--order", 2).status == 0


class Page(NamedTuple):
    doc_id: str
    title: str
    body: bytes
    year: int

    def default_text(self):
        return f"{self.title} {self.body.decode()}"


class Paper(NamedTuple):
    doc_id: str
    title: str
    abstract: str
    venue: str
    sections: tuple


@pytest.mark.parametrize(
    ("record", "options", "fields", "metadata"),
    [
        (TrecDoc("d", "words", "<P>words</P>"), {}, {"text": "words"}, {}),
        (Page("d", "Owls", b"hoot", 1999), {}, {"text": "Owls hoot"}, {"year": 1999}),
        (
            Paper("d", "Owls", "hoot", "here", ()),
            {},
            {"title": "Owls", "abstract": "hoot"},
            {"venue": "here"},
        ),
        (
            Paper("d", "Owls", "", "here", ()),
            {"text_fields": "venue", "metadata_fields": []},
            {"venue": "here"},
            {},
        ),
    ],
)
def test_which_fields_are_searched(record, options, fields, metadata):
    assert Index.build(made_of(record).documents(**options)).document("d") == Document(
        "d", fields, metadata
    )


def test_the_commands_take_a_data_sets_language(cli, files, tmp_path):
    german = TsvDocs(ir_datasets.util.LocalDownload(files / "docs.tsv"), lang="de")
    ir_datasets.registry.register("german", ir_datasets.Dataset(german))
    for flags, stemmer in [([], "german"), (["--language", "en"], "english")]:
        assert cli("index", "irds:german", "--index", tmp_path / stemmer, *flags).status == 0
        assert Index.open(tmp_path / stemmer).info()["stemmer"] == stemmer


def test_topic_fields():
    dataset = made_of(TrecQuery("051", "owls", "where they nest", "long"))
    assert dataset.topics() == {"051": "owls"}
    assert dataset.topics("title+description", ids="position") == {"1": "owls where they nest"}
    with pytest.raises(ParameterError, match="choose from title, description, narrative"):
        dataset.topics("summary")
    with pytest.raises(InputError, match="has no judgements"):
        dataset.qrels()


def test_mistakes_give_one_message(cli, files, tmp_path):
    for arguments, message in [
        (["irds:local/tset"], "did you mean local/test"),
        (["irds:gone"], "ir_datasets cannot read irds:gone"),
        ([NAME, files / "docs.tsv"], "alone"),
        ([NAME, "--format", "csv"], "--format is for files"),
        ([NAME, "--text-field", "txet"], "txet"),
    ]:
        outcome = cli("index", *arguments, "--index", tmp_path / "index")
        assert outcome.status == 1 and message in outcome.err
    assert "has no topics; try local/test" in cli("experiment", "--dataset", "local").err
