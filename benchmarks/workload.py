"""What an engine is asked to do, in terms that no engine owns."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Literal

import msgspec
import xxhash

LANGUAGE_NAMES = {
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "it": "Italian",
    "nl": "Dutch",
    "pt": "Portuguese",
    "ru": "Russian",
    "sv": "Swedish",
    "zh": "Chinese",
}
DEFAULT_PARAMETERS = {
    "dirichlet": {"mu": 1000.0},
    "jm": {"lambda_": 0.7},
    "bm25": {"k1": 0.9, "b": 0.4},
}


def digest(value: object) -> str:
    return xxhash.xxh32_hexdigest(repr(value).encode())


def read_queries(topics: Path) -> list[str]:
    from ir_lm.formats.judgements.topics import (
        read_topics,  # Not for a peer's timed process to load.
    )

    return [" ".join(text.split()) for text in read_topics(topics).values()]


def write_queries(texts: list[str], work: Path) -> str:
    path = work / f"queries-{digest(texts)}.txt"
    path.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    return str(path)


@dataclass(frozen=True)
class Range:
    """Keeps the documents whose integer metadata `key` lies in [low, high]."""

    key: str
    low: int
    high: int


@dataclass(frozen=True)
class Workload:
    corpus: str
    queries: str
    """A file of one query a line."""
    language: str = "en"
    stopwords: Literal["lucene", "none", "default"] = "lucene"
    """With "default", every engine indexes every word, and ir-lm drops some from each query."""
    full: bool = False
    """Index positions and stored text as well as counts."""
    index_threads: int = 2
    model: str = "dirichlet"
    parameters: dict[str, float] = field(default_factory=dict)
    phrases: bool = False
    """Each query is one phrase that a document must hold."""
    filter: Range | None = None
    interface: Literal["batch", "single", "pyterrier"] = "batch"
    """One call for all the queries, one call for each, or a PyTerrier retriever."""

    def as_json(self) -> str:
        return msgspec.json.encode(self).decode()

    def query_texts(self) -> list[str]:
        return Path(self.queries).read_text(encoding="utf-8").splitlines()

    def corpus_identity(self) -> tuple[str, int, int]:
        status = Path(self.corpus).stat()
        return self.corpus, status.st_size, status.st_mtime_ns

    def capped(self, documents: int, folder: Path) -> "Workload":
        """The same on the start of the corpus, which is copied into `folder`."""
        start = folder / f"first-{documents}-{digest(self.corpus_identity())}.jsonl"
        if not start.exists():
            with Path(self.corpus).open("rb") as lines:
                start.write_bytes(b"".join(islice(lines, documents)))
        return replace(self, corpus=str(start))

    def parameters_of(self, model: str) -> dict[str, float]:
        """For `model`, which is not the workload's own when an engine lacks that one."""
        chosen = self.parameters if model == self.model else {}
        return DEFAULT_PARAMETERS.get(model, {}) | chosen

    def documents(self) -> Iterator[tuple[str, str, int | None]]:
        """Each document's id, its text, and the value that is filtered on, if any."""
        decode = msgspec.json.Decoder().decode
        filter_key = self.filter.key if self.filter else None
        with Path(self.corpus).open("rb") as lines:
            for line in lines:
                if line.isspace():
                    continue
                record = decode(line)
                text = record["contents"] if "contents" in record else record["text"]
                if title := record.get("title"):
                    text = f"{title} {text}"
                identifier = record["id"] if "id" in record else record["_id"]
                yield str(identifier), text, record.get(filter_key)


@dataclass(frozen=True)
class Batch:
    """One timed pass over some of the workload's queries."""

    queries: int
    k: int
    threads: int
    algorithm: str = ""
    first: int = 0
    """The line of the first query, from 0."""
