"""From our figures on the HTML edition of CACM to Anserini's, one difference at a time.

    python -m benchmarks.cacm FOLDER anserini-1.7.1-fatjar.jar

FOLDER holds Anserini's cacm.tar.gz, topics.cacm.txt and qrels.cacm.txt. It needs a JDK 21, found
by `JAVA_HOME` or on the `PATH`. The first rows are ir-lm's. The next ones work Lucene's scores out
in NumPy, so that each of their departures from the published formulas can be switched on alone.
"""

import argparse
import re
import shutil
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.anserini import anserini, java
from ir_lm import Index, evaluate, read_qrels, read_topics
from ir_lm.evaluation.tables import Table

# All with Anserini's defaults.
MU = 1000
K1 = 0.9
B = 0.4
FEEDBACK_DOCUMENTS = 10
FEEDBACK_TERMS = 10
DEPTH = 1000

BM25 = f"bm25:k1={K1},b={B}"
FLOORED = "dirichlet+floor"
OUR_RM3 = f"rm3:documents={FEEDBACK_DOCUMENTS},terms={FEEDBACK_TERMS}"
THEIR_RM3 = "standard-rm3:form=anserini"
COLUMNS = {
    "Dirichlet": ["-qld"],
    "Dirichlet, RM3": ["-qld", "-rm3"],
    "BM25": ["-bm25"],
    "BM25, RM3": ["-bm25", "-rm3"],
}
DEPARTURES = {
    "The same, worked out in NumPy": {},
    "Unknown words keep their share of the query": {"counts_unknown": True},
    "Lengths rounded to one byte": {"rounds_lengths": True},
    "One added to cf and to the collection's length": {"adds_one": True},
    "Ties to the earlier id": {"earlier_id_wins": True},
}
EXACT_LENGTHS = 24
"""Lucene keeps a length in one byte: this much exactly, and the rest to four binary digits."""


class Counts:
    """The collection as a table, with a row for each document and a column for each term."""

    def __init__(self, documents: dict[str, str]) -> None:
        self.ids = sorted(documents)
        self.terms = sorted({term for text in documents.values() for term in text.split()})
        self.columns = {term: column for column, term in enumerate(self.terms)}
        self.table = np.zeros((len(self.ids), len(self.terms)), np.int16)
        for row, id in zip(self.table, self.ids, strict=True):
            np.add.at(row, [self.columns[term] for term in documents[id].split()], 1)
        self.lengths = self.table.sum(axis=1)
        self.cf = self.table.sum(axis=0)
        self.df = np.count_nonzero(self.table, axis=0)
        is_plain = np.array([bool(re.fullmatch("[a-z0-9]{2,20}", term)) for term in self.terms])
        self.may_expand = is_plain & (self.df <= len(self.ids) / 10)

        excess = np.maximum(self.lengths - EXACT_LENGTHS, 0)
        lost_bits = np.maximum(np.frexp(excess)[1] - 4, 0)
        self.rounded_lengths = self.lengths - excess % 2**lost_bits


@dataclass
class Formulas:
    """Dirichlet's smoothing with a floor, BM25 and RM3, with any of Lucene's other departures."""

    counts: Counts
    counts_unknown: bool = False
    """Whether a word that no document has still takes its share of the query's weight."""
    rounds_lengths: bool = False
    adds_one: bool = False
    """Whether p(w|C) is (cf + 1) / (|C| + 1)."""
    earlier_id_wins: bool = False
    """Whether a tie goes to the id that sorts first, and not to the last as in trec_eval."""

    def run(self, topics: dict[str, str], flags: list[str]) -> dict[str, list[str]]:
        """The results of the system that Anserini runs with these flags."""
        run = {}
        for name, text in topics.items():
            terms = [
                term for term in text.split() if self.counts_unknown or term in self.counts.columns
            ]
            query = {term: count / len(terms) for term, count in Counter(terms).items()}
            if "-rm3" in flags:
                query = self.expanded(query, flags)
            rows, _ = self.best(query, flags, DEPTH)
            run[name] = [self.counts.ids[row] for row in rows]
        return run

    def best(self, query: dict[str, float], flags: list[str], k: int) -> tuple[np.ndarray, ...]:
        """The rows of the best documents, and their scores."""
        counts = self.counts
        known = [term for term in query if term in counts.columns]
        weights = np.array([query[term] for term in known])
        columns = [counts.columns[term] for term in known]
        c = counts.table[:, columns]
        n = (counts.rounded_lengths if self.rounds_lengths else counts.lengths)[:, None]
        if "-bm25" in flags:
            df = counts.df[columns]
            idf = np.log(1 + (len(c) - df + 0.5) / (df + 0.5))
            gains = idf * c / (c + K1 * (1 - B + B * n / counts.lengths.mean()))
        else:
            p = (counts.cf[columns] + self.adds_one) / (counts.cf.sum() + self.adds_one)
            gains = np.log((c + MU * p) / (n + MU) / p)
        scores = np.maximum(gains, 0) @ weights
        matching = np.flatnonzero(c.any(axis=1))[:: 1 if self.earlier_id_wins else -1]
        rows = matching[np.argsort(-scores[matching], kind="stable")[:k]]
        return rows, scores[rows]

    def expanded(self, query: dict[str, float], flags: list[str]) -> dict[str, float]:
        """The query, mixed half and half with the relevance model."""
        counts = self.counts
        rows, scores = self.best(query, flags, FEEDBACK_DOCUMENTS)
        models = [top_shares(counts.table[row] * counts.may_expand) for row in rows]
        model = top_shares(scores @ np.array(models))
        mixed = Counter({term: weight / 2 for term, weight in query.items()})
        mixed.update({counts.terms[column]: model[column] / 2 for column in model.nonzero()[0]})
        return mixed


def top_shares(values: np.ndarray) -> np.ndarray:
    """The greatest few as shares of their sum, and 0 for the rest."""
    kept = np.zeros(len(values))
    best = np.argsort(-values, kind="stable")[:FEEDBACK_TERMS]
    kept[best] = values[best]
    return kept / (kept.sum() or 1)


def run_anserini(jar: Path, folder: Path, work: Path) -> None:
    """Leave in `work` a run for each column, and Anserini's terms of the documents and topics."""
    index = work / "index"
    topics = folder / "topics.cacm.txt"
    anserini(
        jar,
        "index.IndexCollection",
        *("-collection", "HtmlCollection", "-input", work / "html", "-index", index),
        *("-threads", 1, "-storeDocvectors", "-storeContents"),
    )
    for column, flags in COLUMNS.items():
        anserini(
            jar,
            "search.SearchCollection",
            *("-index", index, "-topics", topics, "-topicReader", "Cacm"),
            *("-output", work / column, *flags),
        )
    java(jar, Path(__file__).parent / "engines" / "AnseriniTerms.java", index, topics, work)


def read_terms(path: Path) -> dict[str, str]:
    return dict(line.split("\t") for line in path.read_text("utf-8").splitlines())


def runs_by_step(folder: Path, work: Path) -> dict[str, list[object]]:
    """The runs of each row of the table. A row keeps the changes of those above it."""

    def ours(
        index: Index, topics: dict[str, str], rm3: str, model: str = "dirichlet"
    ) -> list[object]:
        rankings = [model, f"{model}+{rm3}", BM25, f"{BM25}+{rm3}"]
        return [index.search_many(topics, ranking, k=DEPTH) for ranking in rankings]

    html = work / "html"
    topics = read_topics(folder / "topics.cacm.txt")
    documents = read_terms(work / "documents.tsv")
    queries = read_terms(work / "topics.tsv")
    plain = Index.build(html, stemmer="porter", stopwords="lucene", splitting="plain")
    full = Index.build(html, stemmer="porter", stopwords="lucene")
    theirs = Index.build(documents, tokenizer=str.split)
    runs = {
        "Our default analysis, and `rm3`": ours(Index.build(html), topics, OUR_RM3),
        "Porter's stemmer, Lucene's stop words, plain splitting": ours(plain, topics, OUR_RM3),
        "Full splitting": ours(full, topics, OUR_RM3),
        "Anserini's form of RM3": ours(full, topics, THEIR_RM3),
        "Lucene's floor": ours(full, topics, THEIR_RM3, FLOORED),
        "Anserini's own terms": ours(theirs, queries, THEIR_RM3, FLOORED),
    }
    formulas = Formulas(Counts(documents))
    for step, departure in DEPARTURES.items():
        formulas = replace(formulas, **departure)
        runs[step] = [formulas.run(queries, flags) for flags in COLUMNS.values()]
    return runs | {"Anserini itself": [work / column for column in COLUMNS]}


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("jar", type=Path)
    options = parser.parse_args()
    qrels = read_qrels(options.folder / "qrels.cacm.txt")
    rows = []
    with TemporaryDirectory() as name:
        work = Path(name)
        shutil.unpack_archive(options.folder / "cacm.tar.gz", work / "html", filter="data")
        run_anserini(options.jar, options.folder, work)
        for step, runs in runs_by_step(options.folder, work).items():
            rows.append([step, *(evaluate(run, qrels, ["AP"])["AP"] for run in runs)])
    print(Table(["", *COLUMNS], rows).to_markdown())


if __name__ == "__main__":
    main()
