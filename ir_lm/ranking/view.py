"""What stages and researchers may read of an index, in terms and ids."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.analysis.terms import Term, as_term, plain_terms, spare_term
from ir_lm.arrays import Int64Array
from ir_lm.ranking.query.queries import id_list, packed_terms
from ir_lm.ranking.topk.result_ids import pack_ids
from ir_lm.records import Document, Text
from ir_lm.storage.reader.document_terms import DocumentTerms
from ir_lm.storage.reader.places import MAX_DOCUMENTS_AT_ONCE, find_places, position_of, row_of
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.speller import Speller
from ir_lm.storage.reader.vocabulary import Terms
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.storage.statistics import Statistics
from ir_lm.strings import Strings
from ir_lm.strings.packed import unpack


class TermFrequencies(NamedTuple):
    """How common a term is in the collection."""

    df: int
    """How many documents hold it."""
    cf: int
    """How many times it occurs in all of them."""


class IndexView:
    """A read-only view of the whole collection, as one commit left it.

    A stage gets one as `function.index`, and a rescorer as `shortlist.index`. It takes *terms*,
    which are words after analysis, and looks them up exactly as they are given: `analyze` turns
    text into terms. A term that no document holds has counts of 0, and an id that is not in the
    index raises `UnknownDocumentError`. Deleted documents count nowhere.

    The methods that take several ids are much faster than a loop over those that take one.
    """

    def __init__(self, snapshot: Snapshot, analyzer: Analyzer) -> None:
        self._snapshot = snapshot
        self._analyzer = analyzer
        self._speller = Speller(snapshot)

    @property
    def statistics(self) -> Statistics:
        """The collection's `documents`, `tokens`, `vocabulary` and `average_length`."""
        return self._snapshot.statistics

    @property
    def function_terms(self) -> frozenset[str]:
        """The terms of words such as "the", which are indexed but say little of a subject."""
        return self._analyzer.function_terms

    def analyze(self, text: Text) -> list[str]:
        """Turn text into terms, as the documents were.

        Parameters
        ----------
        text
            Any text, or a list of ready-made tokens.

        Returns
        -------
        list of str
            Its terms in order, without stop words.
        """
        return [Term(term) for term in self._analyzer.terms(spare_term(text))]

    def spell(self, terms: Sequence[str]) -> list[Term]:
        """Turn terms into words, to show them to people.

        Parameters
        ----------
        terms
            Analysed terms.

        Returns
        -------
        list of Term
            Each one's commonest word among the documents, such as "people" for "peopl". Its `stem`
            is the term, for which it stands when it is handed back. A term that the index has no
            word for stays as it is.
        """
        return self._speller.spell(_packed(terms).tolist())

    def frequencies(self, term: str) -> TermFrequencies:
        """Tell how common a term is.

        Parameters
        ----------
        term
            An analysed term.

        Returns
        -------
        TermFrequencies
            Its document frequency `df` and its collection frequency `cf`.
        """
        found = self._look_up([term])
        return TermFrequencies(int(found.df[0]), int(found.cf[0]))

    def postings(self, term: str) -> dict[str, int]:
        """List the documents that hold a term.

        Parameters
        ----------
        term
            An analysed term.

        Returns
        -------
        dict
            The term's count in each of them, by id, in the order of the ids.
        """
        addresses, counts = self._snapshot.term_postings(self._look_up([term]).numbers[0])
        return dict(sorted(zip(ids_at(self._snapshot, addresses), counts.tolist(), strict=True)))

    def term_counts(self, id: str) -> dict[str, int]:
        """Count the terms of one document.

        Parameters
        ----------
        id
            The document's id.

        Returns
        -------
        dict
            The count of each term that it holds, in the order of the terms.
        """
        matrix = DocumentTerms(self._snapshot, self._locate([id]))
        terms = map(Term, matrix.words.take(matrix.columns).tolist())
        return dict(sorted(zip(terms, matrix.counts.tolist(), strict=True)))

    def counts(self, terms: Sequence[str], ids: Iterable[str]) -> Int64Array:
        """Count some terms in some documents.

        Parameters
        ----------
        terms
            Analysed terms.
        ids
            The documents' ids.

        Returns
        -------
        numpy.ndarray
            A row for each document and a column for each term.
        """
        return self._snapshot.term_counts(self._look_up(terms).numbers, self._locate(ids)).T

    def length(self, id: str) -> int:
        """Measure one document.

        Parameters
        ----------
        id
            The document's id.

        Returns
        -------
        int
            How many terms it has, counting repeats but not stop words.
        """
        return int(self.lengths([id])[0])

    def lengths(self, ids: Iterable[str]) -> Int64Array:
        """Measure several documents.

        Parameters
        ----------
        ids
            The documents' ids.

        Returns
        -------
        numpy.ndarray
            The `length` of each.
        """
        lengths, _ = self._snapshot.sizes(self._locate(ids))
        return lengths

    def positions(self, term: str, id: str) -> list[int]:
        """Find where a term stands in one document.

        Positions count words from 0, stop words included. They run on through the document's
        fields: the title first, and then the others by name. A minimal index has none.

        Parameters
        ----------
        term
            An analysed term.
        id
            The document's id.

        Returns
        -------
        list of int
            The positions, in order.
        """
        return self.positions_in([term], [id])[0].get(term, [])

    def positions_in(self, terms: Sequence[str], ids: Iterable[str]) -> list[dict[str, list[int]]]:
        """Find where some terms stand in some documents.

        Parameters
        ----------
        terms
            Analysed terms.
        ids
            The documents' ids.

        Returns
        -------
        list of dict
            For each document, the `positions` of each of the terms that it holds.
        """
        self._snapshot.require(POSITIONS, "reading positions")
        numbers = self._look_up(terms).numbers
        addresses = self._locate(ids)
        found: list[dict[str, list[int]]] = []
        for start in range(0, len(addresses), MAX_DOCUMENTS_AT_ONCE):
            batch = addresses[start : start + MAX_DOCUMENTS_AT_ONCE]
            found += _by_document(terms, find_places(self._snapshot, numbers, batch), len(batch))
        return found

    def document(self, id: str) -> Document:
        """Read one stored document. A minimal index stores none.

        Parameters
        ----------
        id
            The document's id.

        Returns
        -------
        Document
            Its fields and metadata, as they were indexed.
        """
        return self._snapshot.document(int(self._locate([id])[0]))

    def text(self, id: str) -> str:
        """Read the stored text of one document.

        Parameters
        ----------
        id
            The document's id.

        Returns
        -------
        str
            Every field, a line each.
        """
        return self.document(id).text

    def texts(self, ids: Iterable[str]) -> list[str]:
        """Read the stored text of several documents.

        Parameters
        ----------
        ids
            The documents' ids.

        Returns
        -------
        list of str
            The `text` of each.
        """
        return [self._snapshot.document(address).text for address in self._locate(ids).tolist()]

    def _look_up(self, terms: Sequence[str]) -> Terms:
        return self._snapshot.look_up(_packed(terms))

    def _locate(self, ids: Iterable[str]) -> Int64Array:
        return self._snapshot.locate(id_list(ids))


def ids_at(snapshot: Snapshot, addresses: Int64Array) -> list[str]:
    """The id of the document at each address."""
    return unpack(pack_ids(snapshot.ids, addresses).tobytes())


def _packed(terms: Sequence[str]) -> Strings:
    # One string in place of several is passed on whole, to be refused.
    return packed_terms(terms if isinstance(terms, str) else plain_terms(terms))


def _by_document(
    terms: Sequence[str], places_by_term: Sequence[Int64Array], documents: int
) -> list[dict[str, list[int]]]:
    """Deal each term's places, which are sorted by document, out to the documents."""
    found: list[dict[str, list[int]]] = [{} for _ in range(documents)]
    for term, places in zip(map(as_term, terms), places_by_term, strict=True):
        positions = position_of(places).tolist()
        starts = row_of(places).searchsorted(np.arange(documents + 1)).tolist()
        for document, (start, stop) in zip(found, pairwise(starts), strict=True):
            if start < stop:
                document[term] = positions[start:stop]
    return found
