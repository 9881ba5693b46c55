"""The methods of an index that model its language."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ir_lm.index.handle import IndexHandle
from ir_lm.ranking.query.queries import id_list
from ir_lm.ranking.spelling import RankingLike

# Language models and suggestions are imported when first used, so that a search starts sooner.
if TYPE_CHECKING:
    from ir_lm.language.unigram.model import UnigramModel


class IndexLanguage(IndexHandle):
    """Language models and suggestions."""

    def document_model(self, ids: str | Iterable[str], model: RankingLike = None) -> "UnigramModel":
        """Give a document's smoothed language model, p(w|d).

        Parameters
        ----------
        ids
            A document's id, or the ids of several to take as one.
        model
            The smoothing. By default it is `auto`.

        Returns
        -------
        UnigramModel
            A probability for every term of the collection.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon tide", "b": "river sea"})
        >>> round(index.document_model("a", "jm:lambda=0.5").prob("moon"), 3)
        0.375
        """
        from ir_lm.language.unigram.collection import documents_model

        return documents_model(self.searcher.prepare(model), id_list(ids))

    def collection_model(self, model: RankingLike = "ml") -> "UnigramModel":
        """Give the collection's language model, p(w|C).

        Parameters
        ----------
        model
            The model whose background is wanted. By default a term's probability is its share of
            all the collection's tokens.

        Returns
        -------
        UnigramModel
            A probability for every term of the collection.

        Examples
        --------
        >>> from ir_lm import Index
        >>> round(Index.build({"a": "moon tide", "b": "sea"}).collection_model().prob("sea"), 3)
        0.333
        """
        from ir_lm.language.unigram.collection import documents_model

        return documents_model(self.searcher.prepare(model), None)

    def suggest(self, text: str, n: int = 10) -> list[str]:
        """Complete a query with the collection's phrases.

        Parameters
        ----------
        text
            What has been typed so far.
        n
            The most suggestions to return.

        Returns
        -------
        list of str
            Whole queries, best first.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "spring tide", "b": "a spring tide"}).suggest("spring ti", 1)
        ['spring tide']
        """
        from ir_lm.suggestions.suggest import suggest

        return suggest(self.searcher, text, n)

    def group_keywords(self, text: str) -> list[str]:
        """Arrange loose keywords into phrases of the collection.

        Parameters
        ----------
        text
            The keywords, in any order.

        Returns
        -------
        list of str
            The phrases, and then the words that are part of none.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "spring tide", "b": "a spring tide", "c": "moon"})
        >>> index.group_keywords("tide moon spring")
        ['spring tide', 'moon']
        """
        from ir_lm.suggestions.suggest import group_keywords

        return group_keywords(self.searcher, text)
