"""The suite's corpora and queries: files of the data folder, and others made once from those."""

import random
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path
from typing import Any

import msgspec

from benchmarks.workload import read_queries

Records = Iterator[dict[str, Any]]

GIVEN_CORPORA = {"passages": "passages.jsonl", "cranfield": "clean/cranfield/corpus.jsonl"}
GIVEN_QUERIES = {
    "questions": "topics/topics.msmarco-passage.dev-subset.txt",
    "keywords": "topics/topics.terabyte05.efficiency.txt",
    "cranfield": "clean/cranfield/queries.tsv",
    "russian": "clean/xquad-ru/queries.tsv",
    "chinese": "clean/xquad-zh/queries.tsv",
}
TITLE_WORDS = 3
FILTER_KEY, FILTER_VALUES = "shelf", 1000
RECOMBINED_DOCUMENTS, RECOMBINED_SENTENCES = 200_000, 3
SAMPLED_PASSAGES = 2000
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])")
# Long words at both ends, so that a stop list leaves a phrase of at least two terms.
PHRASE = re.compile(r"(?<!\S)[A-Za-z]{6,}(?: [A-Za-z]+)? [A-Za-z]{6,}(?!\S)")


@dataclass(frozen=True)
class Inputs:
    data: Path
    work: Path

    def corpus(self, name: str) -> Path:
        if name in GIVEN_CORPORA:
            return self.data / GIVEN_CORPORA[name]
        lines = (msgspec.json.encode(record) for record in MADE_CORPORA[name](self))
        return self._written_once(f"{name}.jsonl", lines)

    def queries(self, name: str) -> list[str]:
        if name in GIVEN_QUERIES:
            return read_queries(self.data / GIVEN_QUERIES[name])
        lines = (text.encode() for text in MADE_QUERIES[name](self))
        return self._written_once(f"{name}.txt", lines).read_text(encoding="utf-8").splitlines()

    def passages(self) -> Records:
        return _records(self.corpus("passages"))

    def _written_once(self, name: str, lines: Iterable[bytes]) -> Path:
        path = self.work / name
        if not path.exists():
            unfinished = path.with_suffix(".unfinished")
            with unfinished.open("wb") as file:
                file.writelines(line + b"\n" for line in lines)
            unfinished.rename(path)
        return path


def _records(path: Path) -> Records:
    with path.open("rb") as lines:
        yield from map(msgspec.json.decode, lines)


def _articles(inputs: Inputs) -> Records:
    """A passage's id is its article's, a hyphen and a number."""
    for article, parts in groupby(inputs.passages(), lambda it: it["id"].rpartition("-")[0]):
        yield {"id": article, "contents": " ".join(part["contents"] for part in parts)}


def _titled(inputs: Inputs) -> Records:
    """Each passage has the first words of its article as a title."""
    for _, group in groupby(inputs.passages(), lambda it: it["id"].rpartition("-")[0]):
        parts = list(group)
        title = " ".join(parts[0]["contents"].split()[:TITLE_WORDS])
        yield from ({"id": it["id"], "title": title, "text": it["contents"]} for it in parts)


def _tenfold(inputs: Inputs) -> Records:
    for copy in range(10):
        yield from (it | {"id": f"{copy}-{it['id']}"} for it in inputs.passages())


def _shelved(inputs: Inputs) -> Records:
    chance = random.Random(0)
    return (it | {FILTER_KEY: chance.randrange(FILTER_VALUES)} for it in inputs.passages())


def _recombined(inputs: Inputs, language: str) -> Records:
    """Documents of random sentences. The vocabulary stays that of XQuAD's 240 paragraphs."""
    paragraphs = _records(inputs.data / f"clean/xquad-{language}/corpus.jsonl")
    sentences = [part for it in paragraphs for part in SENTENCE_END.split(it["contents"]) if part]
    chance = random.Random(0)
    for number in range(RECOMBINED_DOCUMENTS):
        text = " ".join(chance.choices(sentences, k=RECOMBINED_SENTENCES))
        yield {"id": str(number), "contents": text}


def _sampled_passages(inputs: Inputs) -> Iterator[str]:
    texts = [it["contents"] for it in islice(inputs.passages(), 0, None, 100)]
    yield from random.Random(0).sample(texts, min(SAMPLED_PASSAGES, len(texts)))


def _phrases(inputs: Inputs) -> Iterator[str]:
    chance = random.Random(0)
    for text in _sampled_passages(inputs):
        if found := PHRASE.findall(text):
            yield chance.choice(found)


MADE_CORPORA: dict[str, Callable[[Inputs], Records]] = {
    "articles": _articles,
    "titled": _titled,
    "tenfold": _tenfold,
    "shelved": _shelved,
    "russian": lambda inputs: _recombined(inputs, "ru"),
    "chinese": lambda inputs: _recombined(inputs, "zh"),
}
MADE_QUERIES = {"passages": _sampled_passages, "phrases": _phrases}
