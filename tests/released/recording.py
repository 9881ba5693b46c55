"""Saves indexes and language models, with the answers that the release which saved them gave.

    python -m tests.released.recording

writes `recorded-N.tar.xz` for today's format N. Run it once, as that format is released, and never
make an archive again. To record an earlier release, run this file with that release on the path,
from the root of this checkout: `recorded-1.tar.xz` is from 0.1.0.
"""

import json
import tarfile
import tempfile
from itertools import islice
from pathlib import Path
from unittest import mock

from ir_lm import (
    BM25,
    Dirichlet,
    Grammar,
    Index,
    JelinekMercer,
    NgramModel,
    UnigramModel,
    VariableLengthModel,
    load_model,
)

CORPUS = Path("data/corpus.jsonl")
QUERIES = ["mercury planet", "the orbits of moons", "tides and gravity", "Wi-Fi in Zürich"]
RANKINGS = [Dirichlet(200), JelinekMercer(0.4), BM25(1.2, 0.75)]
STRUCTURED = ['"solar system"', "#uw8(planet sun)", "title:mercury", '"free wi-fi"']
SENTENCES = ["the planet circles the sun", "the cat", "a zebra"]
EXTRA = {"id": "café", "title": "Zürich", "text": "Free Wi-Fi in Zürich.", "tags": ["a", "b"]}


def index_answers(index):
    """What an index says, as JSON holds it. No answer depends on a default that may change."""
    answers = {"ids": sorted(index.ids()), "tokens": index.info()["tokens"]}

    def search(query, ranking=RANKINGS[0], **options):
        hits = index.search(query, ranking, k=999, **options)
        answers[f"{query} {type(ranking).__name__} {options}"] = {hit.id: hit.score for hit in hits}

    for query in QUERIES:
        for ranking in RANKINGS:
            search(query, ranking)
    if index.info()["minimal"]:
        return answers
    for query in STRUCTURED:
        search(query, operators=True)
    search("the planet", where={"number": {">": 20}})
    search("free", where={"tags": "b"})
    answers["documents"] = {
        each.id: json.dumps([each.fields, each.metadata], sort_keys=True)
        for each in index.documents()
    }
    return answers


def later_answers(name, index):
    """What only an index of format 2 or later can say."""
    if name == "minimal":
        return {}
    answers = {"planets*": sorted(index.search("planets*", k=999, operators="lenient").ids)}
    if name == "vectors":
        answers["vectors"] = json.dumps(index.vectors(sorted(index.ids())).round(4).tolist())
    return answers


def model_answers(model):
    """What a language model says."""
    return {"logprobs": [max(value, -1e9) for value in model.logprobs(SENTENCES).tolist()]}


def save_indexes(root):
    """Save an index of each kind, and return the version of their format."""
    with CORPUS.open(encoding="utf-8") as lines:
        records = [
            {"number": number, **json.loads(line)} for number, line in enumerate(islice(lines, 40))
        ]
    ids = [record["id"] for record in records]
    for kind in ("default", "minimal"):
        index = Index.build(records[:30], root / kind, minimal=kind == "minimal")
        index.add([*records[30:], EXTRA, records[2] | {"text": "A moon."}], duplicates="replace")
        index.delete([ids[5], ids[35]])
    # Seven segments, so that one more brings a merge.
    fruit = [{f"{batch}-{n}": "apple " * n + "pear" for n in range(5)} for batch in range(7)]
    index = Index.build(fruit[0], root / "nearly-merged")
    for batch in fruit[1:]:
        index.add(batch)
    index.delete("3-3")
    version = index.info()["format_version"]
    if version > 1:
        save_later_indexes(root, [*records, EXTRA])
    return version


def save_later_indexes(root, records):
    """The kinds of index that format 1 did not have."""
    replaced = records[0] | {"text": "Planets, planets and quasars."}
    with mock.patch("ir_lm.storage.segment.chunks._LEAST_ABRIDGED_CHARACTERS", 1):
        Index.build([replaced, *records], root / "abridged", duplicates="replace")
    Index.build(records[-12:], root / "passages", passages=20).delete(records[-3]["id"])
    with_vectors = [record | {"v": [1, n, n % 3]} for n, record in enumerate(records[-12:])]
    Index.build(with_vectors, root / "vectors", vector_field="v").delete(records[-3]["id"])
    notes = root / "notes"
    notes.mkdir()
    (notes / "orbits.txt").write_text(records[1]["text"], encoding="utf-8")
    (notes / "more.jsonl").write_text(json.dumps(EXTRA | {"number": 30}), encoding="utf-8")
    Index.build(notes, root / "folder")


def save_models(root):
    """Save a language model of each kind."""
    texts = [each.text for each in islice(Index.open(root / "default").documents(), 8)]
    ngram = NgramModel.train(texts, order=3)
    ngram.save(root / "ngram.lm")
    VariableLengthModel.over(ngram).save(root / "variable.lm")
    UnigramModel.train(texts).save(root / "unigram.lm")
    Grammar.from_text("S -> 'the' N [1]\nN -> 'cat' [0.4] | 'dog' [0.6]").save(root / "grammar.lm")


def answers_of(path, version):
    """What the index or the model at a path says, of what its first format could."""
    if path.suffix == ".lm":
        return model_answers(load_model(path))
    index = Index.open(path)
    return index_answers(index) | (later_answers(path.name, index) if version > 1 else {})


def main():
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        version = save_indexes(root)
        save_models(root)
        saved = [path for path in root.iterdir() if path.name not in ("notes", "nearly-merged")]
        answers = {path.name: answers_of(path, version) for path in sorted(saved)}
        (root / "answers.json").write_text(json.dumps(answers), encoding="utf-8")
        with tarfile.open(Path(__file__).with_name(f"recorded-{version}.tar.xz"), "x:xz") as packed:
            for path in sorted(root.iterdir()):
                packed.add(path, path.name)


if __name__ == "__main__":
    main()
