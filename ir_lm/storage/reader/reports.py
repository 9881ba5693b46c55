"""Telling users what an index holds, and whether it is intact."""

from collections.abc import Sequence
from typing import Any

from ir_lm import progress
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.structure import check_structure
from ir_lm.strings import Strings


def describe(snapshot: Snapshot) -> dict[str, Any]:
    statistics, analyzer = snapshot.statistics, snapshot.manifest.settings.analyzer
    length, documents = statistics.lengths.T
    return {
        "documents": statistics.documents,
        "empty_documents": int(documents[length == 0].sum()),
        "tokens": statistics.tokens,
        "terms": statistics.vocabulary,
        "postings": statistics.postings,
        "average_length": statistics.average_length,
        "language": analyzer["language"],
        "stopwords": len(analyzer["stopwords"]),
        "stemmer": analyzer["stemmer"],
        "stemmer_version": analyzer.get("stemmer_version"),
        "tokenizer": analyzer["tokenizer"],
        "minimal": snapshot.minimal,
        "fields": snapshot.fields,
        "metadata_keys": snapshot.metadata_keys,
        "segments": len(snapshot.segments),
        "deleted_documents": sum(each.size - each.live for each in snapshot.segments),
        "bytes": sum(file.nbytes for file in snapshot.files()),
        "format_version": max(file.version for file in snapshot.files()),
    }


def describe_terms(snapshot: Snapshot, terms: Sequence[str]) -> list[dict[str, Any]]:
    _, df, cf = snapshot.look_up(Strings.of(terms))
    tokens = max(snapshot.statistics.tokens, 1)
    return [
        {"term": term, "df": own_df, "cf": own_cf, "probability": own_cf / tokens}
        for term, own_df, own_cf in zip(terms, df.tolist(), cf.tolist(), strict=True)
    ]


def verify(folder: Folder) -> None:
    """Raise `DamagedError` if a byte has changed, or if the arrays contradict each other."""
    snapshot = Snapshot.latest(folder)
    files = snapshot.files()
    with progress.task("Verifying", sum(file.nbytes for file in files)) as advance:
        for file in files:
            file.verify()
            advance(file.nbytes)
    check_structure(snapshot)
