"""The methods of an index that read what it holds."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ir_lm.analysis import Analyzer
from ir_lm.analysis.terms import Term, spare_term
from ir_lm.arrays import Float64Array
from ir_lm.errors import InputError
from ir_lm.index.handle import IndexHandle
from ir_lm.ranking.query.queries import id_list
from ir_lm.ranking.results.text_loader import text_loader
from ir_lm.records import Document, Text
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.reader import reports
from ir_lm.storage.reader.matrix import CountMatrix, count_matrix
from ir_lm.storage.reader.whole_documents import stored_under, whole_documents, whole_ids
from ir_lm.vectors import LENGTH


class IndexContents(IndexHandle):
    """Documents, terms and counts."""

    def analyze(self, text: Text) -> list[str]:
        """Turn text into terms, as the documents were.

        Parameters
        ----------
        text
            Any text, or a list of ready-made tokens.

        Returns
        -------
        list of Term
            Its terms in order. A joined form comes before its parts, and stop words are removed.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "moon"}).analyze("The rising cafés' Wi-Fi")
        ['the', 'rise', 'cafe', 'wifi', 'wi', 'fi']
        """
        return self.searcher.view.analyze(text)

    def ids(self, *, by_document: bool = False) -> list[str]:
        """List the documents.

        Parameters
        ----------
        by_document
            On an index of passages, whether to list whole documents rather than the passages.

        Returns
        -------
        list of str
            The id of every document, in the order of `documents`.

        Examples
        --------
        >>> from ir_lm import Index
        >>> sorted(Index.build({"a": "moon", "b": "sea"}).ids())
        ['a', 'b']
        """
        return whole_ids(self.snapshot) if by_document else self.snapshot.live_ids()

    def document(self, id: str, *, by_document: bool = False) -> Document:
        """Read one stored document. A minimal index stores none.

        Parameters
        ----------
        id
            The document's id. An unknown one raises `UnknownDocumentError`.
        by_document
            On an index of passages, whether the id is a whole document's even if a passage has it.

        Returns
        -------
        Document
            Its fields and metadata, as they were indexed.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "The moon"}).document("a").text
        'The moon'
        """
        return stored_under(self.snapshot, id_list([id])[0], by_document)

    def documents(self, *, by_document: bool = False) -> Iterator[Document]:
        """Read every stored document, a few at a time.

        Parameters
        ----------
        by_document
            On an index of passages, whether to give whole documents rather than the passages.

        Returns
        -------
        iterator of Document
            The documents of this commit. `Index.build` takes them, to index them another way.

        Examples
        --------
        >>> from ir_lm import Index
        >>> [document.text for document in Index.build({"a": "The moon"}).documents()]
        ['The moon']
        """
        snapshot = self.snapshot
        return self._lender.lend_each(
            whole_documents(snapshot) if by_document else snapshot.documents()
        )

    def text_loader(self, fields: str | Sequence[str] = "*", *, verbose: bool = False) -> Any:
        """Make the transformer that PyTerrier's `pt.text.get_text(index, fields)` gives.

        Parameters
        ----------
        fields
            The fields and metadata keys to load, or `*` for all. Where no field has the name
            `text`, that is all the fields together.
        verbose
            PyTerrier passes it, and it changes nothing.

        Returns
        -------
        pyterrier.Transformer
            It adds a column for each, by the results' `docno`.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "The moon"}).text_loader()([{"docno": "a"}])
        [{'docno': 'a', 'text': 'The moon'}]
        """
        return text_loader(self.snapshot, fields)

    def postings(self, term: str) -> dict[str, int]:
        """List the documents that hold a term.

        Parameters
        ----------
        term
            One word, which is analysed as a query's would be, or a `Term`, which is not.

        Returns
        -------
        dict
            The term's count in each of them, by id. It is empty for a stop word.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "moon tide", "b": "tide after tide"}).postings("Tides")
        {'a': 1, 'b': 2}
        """
        view = self.searcher.view
        analysed = _one_term(self.searcher.analyzer, term)
        return {} if analysed is None else view.postings(analysed)

    def positions(self, term: str, id: str) -> list[int]:
        """Find where a term stands in one document. A minimal index has no positions.

        Parameters
        ----------
        term
            One word or a `Term`, as for `postings`.
        id
            The document's id.

        Returns
        -------
        list of int
            The positions, in order. They count words from 0, stop words included, and run on
            through the fields: the title first, and then the others by name.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "tide after the tide"}).positions("tide", "a")
        [0, 3]
        """
        view = self.searcher.view
        analysed = _one_term(self.searcher.analyzer, term)
        if analysed is None:
            # Nothing is looked for, but an unknown id or a minimal index is still refused.
            view.positions_in([], [id])
            return []
        return view.positions(analysed, id)

    def term_counts(self, id: str) -> dict[str, int]:
        """Count the terms of one document.

        Parameters
        ----------
        id
            The document's id.

        Returns
        -------
        dict
            The count of each `Term` that it holds.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "the tides of the moon's tide"}).term_counts("a")
        {'moon': 1, 'of': 1, 'the': 2, 'tide': 2}
        """
        return self.searcher.view.term_counts(id)

    def length(self, id: str) -> int:
        """Measure one document.

        Parameters
        ----------
        id
            The document's id.

        Returns
        -------
        int
            How many terms it has, counting repeats and joined forms, but not removed stop words.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "the tides of the moon's tide"}).length("a")
        6
        """
        return self.searcher.view.length(id)

    def term_info(self, word: str) -> list[dict[str, Any]]:
        """Tell how common a word is.

        Parameters
        ----------
        word
            A word or a `Term`. A word such as "e-mail" gives several terms.

        Returns
        -------
        list of dict
            For each `term`, the number of documents that hold it (`df`), the number of times
            that it occurs (`cf`), and its share of all tokens (`probability`).

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "moon tide", "b": "tide tide"}).term_info("tides")
        [{'term': 'tide', 'df': 2, 'cf': 3, 'probability': 0.75}]
        """
        return reports.describe_terms(self.snapshot, self.analyze(word))

    def count_matrix(self) -> CountMatrix:
        """Give the count of every term in every document.

        Returns
        -------
        CountMatrix
            A SciPy CSR array, the id of each of its rows, and the term of each of its columns.

        Examples
        --------
        >>> from ir_lm import Index
        >>> counts, ids, terms = Index.build({"a": "tide moon tide"}).count_matrix()
        >>> counts.toarray().tolist(), ids, terms
        ([[1, 2]], ['a'], ['moon', 'tide'])
        """
        matrix = count_matrix(self.snapshot)
        return matrix._replace(terms=list(map(Term, matrix.terms)))

    def vectors(self, ids: Iterable[str]) -> Float64Array:
        """Read the vectors of some documents. The index must have been built with vectors.

        Parameters
        ----------
        ids
            The documents' ids.

        Returns
        -------
        numpy.ndarray
            A row for each id, scaled to length 1.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build([{"id": "a", "text": "moon", "v": [3, 4]}], vector_field="v")
        >>> index.vectors(["a"]).round(3)
        array([[0.6, 0.8]])
        """
        snapshot = self.snapshot
        return snapshot.vectors.gather(snapshot.locate(id_list(ids))) / LENGTH

    def info(self) -> dict[str, Any]:
        """Describe the index.

        Returns
        -------
        dict
            Its counts, such as `documents`, `tokens` and `terms`; its analysis, such as
            `language` and `stemmer`; its `fields` and `metadata_keys`; and its size in `bytes`.
            With vectors, it has their `dimensions`, and the `encoder` or the `vector_field`.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "moon tide", "b": "tide tide"}).info()["tokens"]
        4
        """
        return reports.describe(self.snapshot)

    def verify(self) -> None:
        """Read every byte of the index, and raise `DamagedError` if any has changed.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "moon"}, "notes").verify()
        """
        reports.verify(self.snapshot.folder)

    def __len__(self) -> int:
        return self.snapshot.statistics.documents

    def __contains__(self, id: object) -> bool:
        snapshot = self.snapshot
        if snapshot.has_passages and snapshot.find_documents([str(id)])[0] != NO_ADDRESS:
            return True
        return bool(snapshot.find([str(id)])[0] != NO_ADDRESS)


def _one_term(analyzer: Analyzer, word: str) -> str | None:
    """The term that a word gives, or None if it gives none, as a stop word does."""
    if not isinstance(word, str):
        raise InputError(f"expected one word, not {word!r:.60}")
    terms = analyzer.terms_named_by(spare_term(word))
    if len(terms) > 1:
        raise InputError(f"{word!r:.60} gives several terms, {terms!r:.60}; ask for one at a time")
    return terms[0] if terms else None
