"""The public face of an index. Each method hands its work to the package that owns it.

`Index` is built and opened here. It takes its other methods from a module for each kind of use:
`searching`, `contents`, `language` and `updates`. They share the one commit that `handle` holds.
A method that writes imports the readers and writers itself, so that a search starts without them.
"""

from pathlib import Path
from typing import Any, Self

from ir_lm.analysis import Tokenizer
from ir_lm.analysis.languages import StopwordChoice
from ir_lm.formats.io.sources import PathLike
from ir_lm.index.contents import IndexContents
from ir_lm.index.language import IndexLanguage
from ir_lm.index.searching import IndexSearch
from ir_lm.index.updates import IndexUpdates
from ir_lm.neural.encoders import EncoderChoice
from ir_lm.storage.build_options import BuildOptions, DuplicatePolicy
from ir_lm.storage.files.folder import DiskFolder, Folder
from ir_lm.storage.reader.analysis_check import require_own_tokenizer
from ir_lm.storage.reader.index_encoder import IndexEncoder
from ir_lm.storage.reader.snapshot import Snapshot


class Index(IndexSearch, IndexContents, IndexLanguage, IndexUpdates):
    """A collection of documents that can be searched. Get one from `build` or `open`.

    It shows the collection as of one commit, until it is changed or refreshed. Threads may share
    it, and pickling it opens the same index in another process. `len(index)` counts its documents,
    and `id in index` asks for one. If documents are cut into passages, it counts the passages, and
    an id may be of either kind.

    Examples
    --------
    >>> from ir_lm import Index
    >>> index = Index.build({"a": "the moon pulls the tide", "b": "a river meets the sea"})
    >>> index.search("tides").ids
    ['a']
    >>> len(index), "b" in index
    (2, True)
    """

    @classmethod
    def build(
        cls,
        documents: Any,
        path: PathLike | None = None,
        *,
        language: str | None = None,
        stopwords: StopwordChoice = None,
        splitting: str | None = None,
        stemmer: str | None = None,
        tokenizer: Tokenizer | None = None,
        minimal: bool = False,
        passages: int | None = None,
        encoder: EncoderChoice | None = None,
        query_prompt: str | None = None,
        document_prompt: str | None = None,
        vector_field: str | None = None,
        overwrite: bool = False,
        duplicates: DuplicatePolicy = BuildOptions.duplicates,
        memory: int | str = BuildOptions.memory,
        threads: int | None = None,
        **reading: Any,
    ) -> Self:
        """Index some documents.

        Parameters
        ----------
        documents
            A dict of ids and texts, an iterable of records or `Document` objects, a data frame,
            the path of a file or folder, or what `read_documents` returns. An empty list makes an
            empty index, for `add` to fill.
        path
            The folder to write. Without it, the index is kept in memory.
        language
            A code or name, such as "de" or "german", which picks the stemmer and the function
            words. By default it is English.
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
            Those of `a` are `a#1`, `a#2` and so on, and each has its title and metadata.
        encoder
            What gives each document a vector: a Sentence Transformers model, by its name on Hugging
            Face or its folder, or any object with the method `encode(texts)`.
        query_prompt, document_prompt
            What the encoder wants before each query and each document, such as "query: ". By
            default it is what the model's own settings say.
        vector_field
            In place of an encoder, the key or column that holds each document's ready-made vector.
        overwrite
            Whether to replace an index that is already in the folder.
        duplicates
            What to do with an id that comes twice: "error" stops, "skip" keeps the first document,
            and "replace" keeps the last.
        memory
            How much to gather before a segment is written, in bytes or as a size such as "500MB".
        threads
            How many threads do the work. By default there is one for each processor.
        **reading
            The options of `read_documents`. Records and data frames take `id_field`,
            `text_fields`, `metadata_fields`, `numbered` and `skip_broken`, as files do.

        Returns
        -------
        Index
            The new index, open for searching.

        Examples
        --------
        >>> from ir_lm import Index
        >>> records = [{"id": "a", "title": "Tides", "text": "The moon pulls.", "year": 1687}]
        >>> Index.build(records, "notes").search("tide")[0].title
        'Tides'
        """
        from ir_lm.formats.documents.source import with_options
        from ir_lm.storage.writer import changes

        options = BuildOptions(
            language=language,
            stopwords=stopwords,
            splitting=splitting,
            stemmer=stemmer,
            tokenizer=tokenizer,
            minimal=minimal,
            passages=passages,
            encoder=encoder,
            query_prompt=query_prompt,
            document_prompt=document_prompt,
            vector_field=vector_field,
            overwrite=overwrite,
            duplicates=duplicates,
            memory=memory,
            threads=threads,
        )
        index_encoder = IndexEncoder(encoder)
        snapshot = changes.build(with_options(documents, reading), path, options, index_encoder)
        return cls(snapshot, tokenizer, index_encoder)

    @classmethod
    def open(
        cls,
        path: PathLike,
        *,
        tokenizer: Tokenizer | None = None,
        encoder: EncoderChoice | None = None,
        wait: float | None = None,
    ) -> "Index":
        """Open an index at its latest commit.

        Parameters
        ----------
        path
            The index's folder.
        tokenizer
            The function that it was built with, if it was built with one.
        encoder
            The encoder that it was built with, if that was an object, has moved or is yet to be
            downloaded. Any other is refused. A model that is on this machine is found without it.
        wait
            How many seconds a change waits for other writers, before it raises `LockedError`. By
            default, 30.

        Returns
        -------
        Index
            The index. Its files are mapped into memory, and read as they are needed.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "moon"}, "notes").close()
        >>> with Index.open("notes") as index:
        ...     index.ids()
        ['a']
        """
        index = _open(DiskFolder(Path(path), wait), tokenizer, IndexEncoder(encoder))
        if encoder is not None:
            index._encoder.of_index(index.snapshot)
        return index

    def __reduce__(self) -> tuple[object, ...]:
        return _open, (self.snapshot.folder, self._tokenizer, self._encoder)


def _open(folder: Folder, tokenizer: Tokenizer | None, encoder: IndexEncoder) -> Index:
    index = Index(Snapshot.latest(folder), tokenizer, encoder)
    require_own_tokenizer(index.snapshot, index.searcher.analyzer)
    return index
