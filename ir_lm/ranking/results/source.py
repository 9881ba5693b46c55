"""The search behind some results, as far as they need to know it."""

from typing import Protocol

from ir_lm.analysis import Analyzer
from ir_lm.ranking.box.search_box import SearchBox
from ir_lm.ranking.query.queries import Operators, Query
from ir_lm.ranking.results.loans import Lender
from ir_lm.ranking.scorer.document_filter import DocumentFilter
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.ranking.spelling import Ranking
from ir_lm.storage.reader.snapshot import Snapshot


class SourceOfHits(Protocol):
    """What results need of the search that found them."""

    @property
    def snapshot(self) -> Snapshot:
        """The commit that was searched."""

    @property
    def analyzer(self) -> Analyzer:
        """What turned the query into terms."""

    @property
    def model(self) -> Ranking:
        """The ranking, with its parameters resolved."""

    @property
    def model_text(self) -> str:
        """That ranking, spelt out."""

    @property
    def operators(self) -> Operators:
        """How the text of queries was read."""

    @property
    def box(self) -> SearchBox:
        """What finds the lenient operators and the synonyms in a query."""

    @property
    def document_filter(self) -> DocumentFilter:
        """Which documents could be returned, whatever the query."""

    @property
    def by_document(self) -> bool:
        """Whether the results are whole documents, each at the address of its best passage."""

    @property
    def lender(self) -> Lender:
        """What takes back anything that holds the index's files, when it is closed."""

    def function(self, query: Query, skipped: int) -> ScoringFunction:
        """Make a query's scoring function, leaving out the document at the address `skipped`."""
