"""Telling users what an index holds, and whether it is intact."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ir_lm import progress
from ir_lm.storage.files.arrayfile import damaged
from ir_lm.storage.files.folder import Folder
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.storage.segment.vectors import VECTORS
from ir_lm.strings import Strings


def describe(snapshot: Snapshot) -> dict[str, Any]:
    """The facts that `Index.info` gives."""
    statistics = snapshot.statistics
    analyzer = snapshot.manifest.analyzer
    lengths, documents = statistics.lengths.T
    return {
        "documents": statistics.documents,
        **_describe_passages(snapshot),
        "empty_documents": int(documents[lengths == 0].sum()),
        "tokens": statistics.tokens,
        "terms": statistics.vocabulary,
        "postings": statistics.postings,
        "average_length": statistics.average_length,
        "language": analyzer["language"],
        "stopwords": len(analyzer["stopwords"]),
        "splitting": analyzer.get("splitting", "plain"),
        "stemmer": analyzer["stemmer"],
        "stemmer_version": analyzer.get("stemmer_version"),
        "tokenizer": analyzer["tokenizer"],
        "minimal": not snapshot.has(POSITIONS),
        "fields": snapshot.fields,
        "metadata_keys": snapshot.metadata_keys,
        **_describe_vectors(snapshot),
        "segments": len(snapshot.segments),
        "deleted_documents": sum(segment.size - segment.live for segment in snapshot.segments),
        "bytes": sum(file.nbytes for file in snapshot.files()),
        "format_version": max(file.version for file in snapshot.files()),
    }


def size_in_words(snapshot: Snapshot) -> str:
    """As in "3 documents", or "3 documents in 12 passages"."""
    documents = sum(segment.live_documents for segment in snapshot.segments)
    passages = f" in {snapshot.statistics.documents:,} passages" if snapshot.has_passages else ""
    return f"{documents:,} documents{passages}"


def _describe_passages(snapshot: Snapshot) -> dict[str, Any]:
    if not snapshot.has_passages:
        return {}
    return {
        "whole_documents": sum(segment.live_documents for segment in snapshot.segments),
        "passage_words": snapshot.manifest.passage_words,
    }


def _describe_vectors(snapshot: Snapshot) -> dict[str, Any]:
    if not snapshot.has(VECTORS):
        return {}
    facts: dict[str, Any] = {"dimensions": snapshot.vectors.dimensions}
    encoder = snapshot.manifest.encoder
    if encoder is None:
        return facts | {"vector_field": snapshot.manifest.vector_field}
    path = Path(encoder.name)
    return facts | {
        # Of a folder only the last part, since a server shows these facts to anyone.
        "encoder": path.name if path.is_absolute() else encoder.name,
        "query_prompt": encoder.query_prompt,
        "document_prompt": encoder.document_prompt,
    }


def describe_terms(snapshot: Snapshot, terms: Sequence[str]) -> list[dict[str, Any]]:
    """Each term's df, cf and probability in the collection."""
    found = snapshot.look_up(Strings.of(terms))
    tokens = max(snapshot.statistics.tokens, 1)
    return [
        {"term": term, "df": df, "cf": cf, "probability": cf / tokens}
        for term, df, cf in zip(terms, found.df.tolist(), found.cf.tolist(), strict=True)
    ]


def verify(folder: Folder) -> None:
    """Raise `DamagedError` if a byte has changed, or if the arrays contradict each other."""
    snapshot = Snapshot.latest(folder)
    files = snapshot.files()
    with progress.task("Verifying", sum(file.nbytes for file in files)) as advance:
        for file in files:
            file.verify()
            advance(file.nbytes)
    # Checksums show that the bytes are those that were written, but not that those were right.
    for segment in snapshot.segments:
        segment.check_structure()
    documents = sum(segment.live for segment in snapshot.segments)
    tokens = sum(int(segment.frequencies[:, 1].sum()) for segment in snapshot.segments)
    if documents != snapshot.statistics.documents or tokens != snapshot.statistics.tokens:
        raise damaged(folder, "its statistics are not those of its segments")
