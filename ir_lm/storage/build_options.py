"""The options for writing an index. Importing them loads no Numba, so the shell's help can.

`BuildOptions` holds every option, with its default and its check, and is all that the writers are
given. The typed dictionaries beside it say which options each kind of write takes, for the code
that passes them on as keywords. `Index` also names them, so that `help` and editors show them.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, get_args

from ir_lm.errors import ParameterError
from ir_lm.options import option

if TYPE_CHECKING:
    from ir_lm.analysis import Tokenizer
    from ir_lm.analysis.languages import StopwordChoice
    from ir_lm.neural.encoders import EncoderChoice

DuplicatePolicy = Literal["error", "skip", "replace"]
"""What to do with an id that is already there: stop, keep the old document, or keep the new."""

_SIZE = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([kmgt])i?)?b?\s*", re.IGNORECASE)
_BYTES_PER_UNIT = {"": 1, "k": 2**10, "m": 2**20, "g": 2**30, "t": 2**40}
_LEAST_MEMORY = 2**20
_MOST_PASSAGE_WORDS = 1_000_000


class CompactKeywords(TypedDict, total=False):
    """The options of `Index.compact`."""

    memory: int | str
    threads: int | None


class AddKeywords(CompactKeywords, total=False):
    """The options of `Index.add`."""

    duplicates: DuplicatePolicy


class ImportKeywords(AddKeywords, total=False):
    """The options of the functions that import another engine's index."""

    overwrite: bool


class BuildKeywords(ImportKeywords, total=False):
    """The options of `Index.build` and `Cluster.build`."""

    language: str | None
    stopwords: "StopwordChoice"
    splitting: str | None
    stemmer: str | None
    tokenizer: "Tokenizer | None"
    minimal: bool
    passages: int | None
    encoder: "EncoderChoice | None"
    query_prompt: str | None
    document_prompt: str | None
    vector_field: str | None


@dataclass(frozen=True, kw_only=True)
class BuildOptions:
    """How an index is written. `Index.build` takes each of these as a keyword.

    Parameters
    ----------
    memory
        How much to gather before a segment is written: a number of bytes, or a size such as
        "500MB". The program itself takes up to 300 MB more.
    threads
        How many threads do the work. By default there is one for each processor.
    duplicates
        What to do with an id that is already there: "error" stops, "skip" keeps the old document,
        and "replace" keeps the new one.
    overwrite
        Whether to replace an index that is already in the folder. Other files are never touched.
    language
        A code or name, such as "de" or "german", which picks the stemmer and the function words.
        By default it is English.
    stopwords
        Words to remove from documents and queries: "lucene", "function-words" (the language's
        own), a file, the words themselves, or "none". By default every word is indexed, and
        each query decides which of its function words count.
    splitting
        "full", the default, folds accents and knows words such as Wi-Fi, C++ and 3.14. With
        "plain", a word is a run of letters and digits, and keeps its accents.
    stemmer
        "none", or a Snowball algorithm such as "porter".
    tokenizer
        A function from a text to its terms, to use in place of the built-in analysis.
    minimal
        Whether to keep counts only, with no positions, fields, stored text or metadata.
    passages
        Cut each document, at the ends of sentences, into passages of at most so many words.
    encoder
        What gives each document a vector: a Sentence Transformers model, by its name on Hugging
        Face or its folder, or any object with the method `encode(texts)`.
    query_prompt, document_prompt
        What the encoder wants before each query and each document, such as "query: ". By
        default it is what the model's own settings say.
    vector_field
        In place of an encoder, the key or column that holds each document's ready-made vector.
    """

    memory: int | str = "1GB"
    threads: int | None = None
    duplicates: DuplicatePolicy = "error"
    overwrite: bool = False
    language: str | None = None
    stopwords: "StopwordChoice" = None
    splitting: str | None = None
    stemmer: str | None = None
    tokenizer: "Tokenizer | None" = None
    minimal: bool = False
    passages: int | None = None
    encoder: "EncoderChoice | None" = None
    query_prompt: str | None = None
    document_prompt: str | None = None
    vector_field: str | None = None

    def __post_init__(self) -> None:
        policies = get_args(DuplicatePolicy)
        if self.duplicates not in policies:
            raise ParameterError.unknown("way to treat duplicates", self.duplicates, policies)
        if self.budget < _LEAST_MEMORY:
            raise ParameterError(
                f"memory must be a size of 1MB or more, such as 500MB or 2GB, not {self.memory!r}"
            )
        if self.encoder is not None and self.vector_field is not None:
            raise ParameterError(
                f"give either {option('encoder')} or {option('vector_field')}, not both"
            )
        if self.passages is not None:
            self._check_passages()
        for name in ("query_prompt", "document_prompt"):
            prompt = getattr(self, name)
            if prompt is not None and (self.encoder is None or not isinstance(prompt, str)):
                raise ParameterError(f"{option(name)} takes a text, and needs {option('encoder')}")

    def _check_passages(self) -> None:
        words: Any = self.passages
        is_whole = isinstance(words, Integral) and not isinstance(words, bool)
        if not (is_whole and 1 <= words <= _MOST_PASSAGE_WORDS):
            raise ParameterError(
                f"{option('passages')} takes the most words that a passage may have, from 1 to"
                f" {_MOST_PASSAGE_WORDS:,}, as in {option('passages', 200)}; not {words!r:.60}"
            )
        object.__setattr__(self, "passages", int(words))
        if self.vector_field is not None:
            raise ParameterError(
                f"each passage needs its own vector, and {option('vector_field')} gives one for a"
                f" whole document; with {option('passages')}, use {option('encoder')}"
            )

    @classmethod
    def of(cls, keywords: Mapping[str, Any], accepted: type[CompactKeywords]) -> Self:
        """The options of one call, which takes only the keywords that `accepted` declares."""
        for name in keywords:
            if name not in accepted.__annotations__:
                raise ParameterError.unknown("option", name, accepted.__annotations__)
        return cls(**keywords)

    @property
    def budget(self) -> int:
        """`memory` in bytes, or 0 if it spells no size."""
        size = _SIZE.fullmatch(str(self.memory))
        if size is None:
            return 0
        number, unit = size.groups(default="")
        return int(float(number) * _BYTES_PER_UNIT[unit.lower()])
