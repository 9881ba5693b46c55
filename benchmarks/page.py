"""Time a whole page of results in ir-lm and in tantivy.

A page is ten hits with their snippets, the total, and the counts of one key. Each passage gets a
random `section`, of 30, and a random `shelf`, of 1,000. tantivy has one segment, no positions, and
integers for its keys. It is asked only for the ten commonest values, where ir-lm gives them all,
and it drops the same function words. It is timed with the total summed from the key's counts, which
lets its search prune, and with the search counting for itself.
"""

import random
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import tantivy
from cyclopts import run

from benchmarks.inputs import Inputs
from ir_lm import Index
from ir_lm.ranking.results.snippets import WIDTH

KEYS = {"section": 30, "shelf": 1000}
HITS = 10
WARM_UP = 300
TURN = 100
HEAP_BYTES = 1_000_000_000

Page = Callable[[str], int]
"""Makes the page for a query, and returns its total."""


def main(data: Path, work: Path, /, *, queries: int = 1000) -> None:
    """Print the mean time of a page, for queries that the process has not met.

    Parameters
    ----------
    data
        The folder with `passages.jsonl` and `topics/`.
    work
        Where the indexes are built, if they are not there yet.
    queries
        How many for each row.
    """
    inputs = Inputs(data, work)
    if not (work / "ir-lm").exists():
        Index.build(keyed_passages(inputs), work / "ir-lm", metadata_fields=list(KEYS))
    ours = Index.open(work / "ir-lm")
    theirs = TantivyPages(work / "tantivy", inputs, sorted(ours.searcher.analyzer.function_words))

    print("| Queries | Values | Matches | ir-lm | tantivy | Ratio | tantivy, counting | Ratio |")
    print("|---|---:|---:|---:|---:|---:|---:|---:|")
    for kind in ("questions", "keywords"):
        texts = inputs.queries(kind)
        unseen = iter(random.Random(0).sample(texts, len(texts)))
        for key, values in KEYS.items():
            pages = [partial(our_page, ours, key)]
            pages += [partial(theirs.page, key, counting=counting) for counting in (False, True)]
            timed(pages, list(islice(unseen, WARM_UP)))
            (seconds, matches), *others = timed(pages, list(islice(unseen, queries)))
            cells = [kind, f"{values:,}", f"{matches:,.0f} and {others[0][1]:,.0f}"]
            cells.append(f"{seconds * 1000:.2f} ms")
            for their_seconds, _ in others:
                cells += [f"{their_seconds * 1000:.2f} ms", f"{their_seconds / seconds:.2f}"]
            print("|", " | ".join(cells), "|")


def keyed_passages(inputs: Inputs) -> Iterator[dict[str, Any]]:
    chance = random.Random(0)
    for passage in inputs.passages():
        yield passage | {key: chance.randrange(values) for key, values in KEYS.items()}


def timed(pages: Sequence[Page], texts: Sequence[str]) -> list[list[float]]:
    """The mean seconds and the mean total of each. They take turns, so that noise falls on all."""
    sums = np.zeros((len(pages), 2))
    for first in range(0, len(texts), TURN):
        for number, page in enumerate(pages):
            start = time.perf_counter()
            matches = sum(map(page, texts[first : first + TURN]))
            sums[number] += (time.perf_counter() - start, matches)
    return list(map(list, sums / len(texts)))


def our_page(index: Index, key: str, text: str) -> int:
    hits = index.search(text, k=HITS)
    shown = []
    for hit in hits:
        shown.append((hit.id, hit.snippet))
    hits.facet(key)
    return hits.total


class TantivyPages:
    def __init__(self, folder: Path, inputs: Inputs, stopwords: list[str]) -> None:
        builder = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.simple())
        builder = builder.filter(tantivy.Filter.lowercase())
        # It splits "Zipf's" in two, and would search the long list of "s" that ir-lm lacks.
        builder = builder.filter(tantivy.Filter.custom_stopword([*stopwords, "s"]))
        self.analyzer = builder.filter(tantivy.Filter.stemmer("english")).build()
        if not (folder / "ids.json").exists():
            self.write(folder, inputs)
        index = tantivy.Index.open(str(folder))
        index.register_tokenizer("benchmark", self.analyzer)
        self.schema = index.schema
        self.searcher = index.searcher()
        self.ids = msgspec.json.decode((folder / "ids.json").read_bytes())

    def write(self, folder: Path, inputs: Inputs) -> None:
        schema = tantivy.SchemaBuilder()
        for name in ("row", *KEYS):
            schema.add_unsigned_field(name, fast=True)
        schema.add_text_field("text", stored=True, tokenizer_name="benchmark", index_option="freq")
        folder.mkdir(parents=True)
        index = tantivy.Index(schema.build(), str(folder))
        index.register_tokenizer("benchmark", self.analyzer)
        writer = index.writer(HEAP_BYTES, 1)
        ids: list[str] = []
        for passage in keyed_passages(inputs):
            document = tantivy.Document()
            document.add_unsigned("row", len(ids))
            document.add_text("text", passage["contents"])
            for key in KEYS:
                document.add_unsigned(key, passage[key])
            writer.add_document(document)
            ids.append(passage["id"])
        writer.commit()
        writer.wait_merging_threads()
        (folder / "ids.json").write_bytes(msgspec.json.encode(ids))

    def page(self, key: str, text: str, *, counting: bool) -> int:
        """Without `counting`, the search prunes, and the total is summed from the key's counts."""
        searcher = self.searcher
        terms = [
            (tantivy.Occur.Should, tantivy.Query.term_query(self.schema, "text", word, "freq"))
            for word in self.analyzer.analyze(text)
        ]
        query = tantivy.Query.boolean_query(terms)
        found = searcher.search(query, HITS, count=counting)
        addresses = [address for _, address in found.hits]
        snippets = tantivy.SnippetGenerator.create(searcher, query, self.schema, "text")
        snippets.set_max_num_chars(WIDTH)
        shown = []
        for row, address in zip(
            searcher.fast_field_values("row", addresses), addresses, strict=True
        ):
            snippet = snippets.snippet_from_doc(searcher.doc(address))
            shown.append((self.ids[row], snippet.fragment(), snippet.highlighted()))
        counts = searcher.aggregate(query, {key: {"terms": {"field": key, "size": HITS}}})[key]
        if counting:
            return int(found.count)  # type: ignore[attr-defined]
        in_buckets = sum(bucket["doc_count"] for bucket in counts["buckets"])
        return int(in_buckets + counts["sum_other_doc_count"])


if __name__ == "__main__":
    run(main)
