"""The flags that say how text becomes terms, and how an index is written.

The groups for writing extend one another as the library's keywords do, and take their defaults
from `BuildOptions`.
"""

from dataclasses import dataclass

from cyclopts import Parameter

from ir_lm.cli.options.arguments import Flag
from ir_lm.storage.build_options import (
    AddKeywords,
    BuildKeywords,
    BuildOptions,
    CompactKeywords,
    DuplicatePolicy,
    ImportKeywords,
)


@Parameter(name="*", group="Analysis")
@dataclass(frozen=True, kw_only=True)
class AnalysisOptions:
    """How the text of a new index becomes terms, and vectors."""

    language: str | None = None
    """A code or name, such as de or german: any Snowball language, or he, ja, ko, th, vi, zh. It
    picks the stemmer and function words. Text in every script is searchable whatever it is. By
    default en, or a data set's own."""

    stopwords: str | None = None
    """Words to remove from documents and queries: lucene (its 33 English words), function-words
    (the language's), a file of words, or none. By default every word is indexed, and each query
    decides which of its function words count."""

    splitting: str | None = None
    """full, the default, folds accents and knows words such as Wi-Fi, C++ and 3.14. With plain, a
    word is a run of letters and digits, and keeps its accents."""

    stemmer: str | None = None
    """none, or a Snowball algorithm such as porter. By default, the language's."""

    passages: int | None = None
    """Cut each document, at the ends of sentences, into passages of at most so many words. A search
    then returns passages, or with --by-document whole documents."""

    encoder: str | None = None
    """A Sentence Transformers model, by its name on Hugging Face or its folder, which gives each
    document a vector for --preset semantic. It needs the extra neural."""

    query_prompt: str | None = None
    """What the encoder wants before each query, such as 'query: '. By default, what the model's
    own settings say."""

    document_prompt: str | None = None
    """What the encoder wants before each document, such as 'passage: '."""

    def as_keywords(self, documents: object) -> BuildKeywords:
        """For `Index.build` of these documents, which know their language if a data set does."""
        return {
            "language": self.language or getattr(documents, "language", None),
            "stopwords": self.stopwords,
            "splitting": self.splitting,
            "stemmer": self.stemmer,
            "passages": self.passages,
            "encoder": self.encoder,
            "query_prompt": self.query_prompt,
            "document_prompt": self.document_prompt,
        }


@Parameter(name="*", group="Writing")
@dataclass(frozen=True, kw_only=True)
class CompactOptions:
    """How much of the machine a write may use."""

    memory: str = str(BuildOptions.memory)
    """How much to gather before a segment is written. The program itself takes up to 300MB more."""

    threads: int | None = None
    """By default, one for each processor."""

    def as_keywords(self) -> CompactKeywords:
        """For `Index.compact`."""
        return {"memory": self.memory, "threads": self.threads}


@Parameter(name="*", group="Writing")
@dataclass(frozen=True, kw_only=True)
class AddOptions(CompactOptions):
    """How documents are added to an index."""

    duplicates: DuplicatePolicy = BuildOptions.duplicates
    """For an id that is already there: stop, keep the old document, or keep the new one."""

    replace: Flag = False
    """Short for --duplicates replace."""

    def as_keywords(self) -> AddKeywords:
        """For `Index.add`."""
        duplicates: DuplicatePolicy = "replace" if self.replace else self.duplicates
        return {**super().as_keywords(), "duplicates": duplicates}


@Parameter(name="*", group="Writing")
@dataclass(frozen=True, kw_only=True)
class ImportOptions(AddOptions):
    """How a new index is written from another engine's."""

    overwrite: Flag = False
    """Replace the index that is there. Other files are never touched."""

    def as_keywords(self) -> ImportKeywords:
        """For `import_ciff` and `import_whoosh`."""
        return {**super().as_keywords(), "overwrite": self.overwrite}


@Parameter(name="*", group="Writing")
@dataclass(frozen=True, kw_only=True)
class IndexOptions(ImportOptions):
    """How a new index is written from documents."""

    minimal: Flag = False
    """Keep counts only: no positions, fields, text or metadata."""

    def as_keywords(self) -> BuildKeywords:
        """For `Index.build` and `Cluster.build`."""
        own: BuildKeywords = {"minimal": self.minimal}
        return {**super().as_keywords(), **own}
