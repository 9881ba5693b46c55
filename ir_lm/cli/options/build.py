"""The flags that say how text becomes terms, and how an index is written."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

from cyclopts import Parameter

from ir_lm.cli.options.arguments import Flag


@Parameter(name="*", group="Analysis")
@dataclass(frozen=True, kw_only=True)
class AnalysisOptions:
    language: str | None = None
    """A code or name, such as de or german: any Snowball language, or zh, ja, ko, th. It picks the
    stemmer and stop words. Text in every script is searchable whatever it is. By default
    en, or a data set's own."""

    stopwords: str | None = None
    """none, lucene (its 33 English words), or a file of words. By default, the language's
    function words."""

    stemmer: str | None = None
    """none, or a Snowball algorithm such as porter. By default, the language's."""

    def as_keywords(self, documents: object) -> dict[str, Any]:
        """For `Index.build`."""
        return asdict(self) | {"language": self.language or getattr(documents, "language", None)}


@Parameter(name="*", group="Writing")
@dataclass(frozen=True, kw_only=True)
class ResourceOptions:
    memory: str = "1GB"
    """How much to gather before a segment is written. The program itself takes about 250MB more."""

    threads: int | None = None
    """By default, one for each processor."""

    def as_keywords(self) -> dict[str, Any]:
        return asdict(self)


@Parameter(name="*", group="Writing")
@dataclass(frozen=True, kw_only=True)
class WritingOptions(ResourceOptions):
    duplicates: Literal["error", "skip", "replace"] = "error"
    """For an id that is already there: stop, keep the old document, or keep the new one."""

    replace: Flag = False
    """Short for --duplicates replace."""

    def as_keywords(self) -> dict[str, Any]:
        keywords = asdict(self)
        return keywords | {"duplicates": "replace"} if keywords.pop("replace") else keywords
