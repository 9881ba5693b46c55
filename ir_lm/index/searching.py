"""The methods of an index that take a query."""

from collections.abc import Iterable, Mapping
from typing import Any, Unpack

from ir_lm.arrays import Float64Array
from ir_lm.index.handle import IndexHandle
from ir_lm.ranking.batches import search_each
from ir_lm.ranking.clarity import CLARITY_DOCUMENTS, clarity
from ir_lm.ranking.paging import Sort, search_page
from ir_lm.ranking.query.queries import Query, id_list, query_mapping
from ir_lm.ranking.results.explanation import Explanation
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.runs import Run
from ir_lm.ranking.results.snippets import Highlighter, Snippet
from ir_lm.ranking.searcher import Options, ScoreOptions
from ir_lm.ranking.spelling import Ranking, RankingLike
from ir_lm.storage.reader.whole_documents import stored_under


class IndexSearch(IndexHandle):
    """Searching, scoring and explaining."""

    def search(
        self,
        query: Query,
        model: RankingLike = None,
        k: int = 10,
        *,
        offset: int = 0,
        sort: Sort | None = None,
        **options: Unpack[Options],
    ) -> Hits:
        """Find the best documents for a query.

        Parameters
        ----------
        query
            Text, a list of ready-made terms, or a dict of words and their weights.
        model
            A model, a stage or a pipeline, or its spelling, such as `"jm:lambda=0.3+rm3"`. By
            default it is `auto`. A spelling can import a class, so pass text from anyone else
            through `parse_ranking` first.
        k
            The most results to return.
        offset
            How many results to pass over first. The rest keep their ranks.
        sort
            A key to sort by, such as "year", or "-year" for the greatest first, or a list of keys.
            Documents without a value come last, and ties go to the better score.
        **options
            Any of those below.

        Other Parameters
        ----------------
        preset : str
            "best" adds its stages to the model, and "semantic" those that also use vectors.
        vector : array_like
            The query's vector, if the index has ready-made vectors and no encoder.
        where : dict or list of str
            Conditions on metadata, fields or ids, such as `{"year": {">=": 2000}}`. With these,
            `ids` or `sort`, an empty query finds every document that passes.
        match : str
            "all" requires every word of the query that is not left out. The default is "any".
        ids : iterable of str
            The only documents that may be returned, or whose passages may be.
        by_document : bool
            On an index of passages, whether to return whole documents, each ranked by its best
            passage. `score`, `rerank` and `explain` then take documents' ids too.
        operators : bool or "lenient"
            True reads the query language, rather than plain text. "lenient" is for a search box:
            it reads the everyday operators, takes anything else as text, and never raises.
        synonyms : SynonymList, list, dict or path
            Words and phrases to take for one another, such as `[["nyc", "new york"]]`.
        exhaustive : bool
            Whether to score every candidate. It is slower, and gives the same results, except
            where a large index's scan of vectors would miss a document.

        Returns
        -------
        Hits
            The results, best first. Ties go to the greater id.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon tide", "b": "tide tide", "c": "river sea"})
        >>> index.search("tide", "dirichlet:mu=2")
        Hits({'b': -0.2877, 'a': -0.6931})
        """
        prepared = self.searcher.prepare(model, **options)
        is_filtered = options.get("where") is not None or options.get("ids") is not None
        if offset == 0 and sort is None and not is_filtered:
            return prepared.search_one(query, k)
        return search_page(prepared, query, k, offset, sort, is_filtered)

    def search_many(
        self,
        queries: Mapping[str, Query] | Iterable[Any],
        model: RankingLike = None,
        k: int = 1000,
        threads: int | None = None,
        *,
        exclude_own_id: bool = False,
        **options: Unpack[Options],
    ) -> Run:
        """Search for a batch of queries, much faster than one at a time.

        Parameters
        ----------
        queries
            A dict of ids and queries, such as `read_topics` returns; pairs of them; a data frame;
            or a list of queries, which are then numbered from "0".
        model
            The ranking, as for `search`.
        k
            The most results for each query.
        threads
            How many threads search. By default there is one for each processor.
        exclude_own_id
            Whether to leave out the document whose id is the query's own.
        **options
            The other parameters of `search`, but for `offset` and `sort`. In place of `vector` it
            takes `vectors`: a dict by the queries' ids, an array with a row for each query, or a
            `.npy` or JSON Lines file of either.

        Returns
        -------
        Run
            The hits of each query, by its id.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon tide", "b": "river sea"})
        >>> index.search_many({"q1": "moon", "q2": "sea"})["q2"].ids
        ['b']
        """
        prepared = self.searcher.prepare(model, **options)
        results = search_each(prepared, query_mapping(queries), k, threads, exclude_own_id)
        return Run(results, prepared.model)

    def score(
        self,
        query: Query,
        ids: Iterable[str],
        model: RankingLike = None,
        **options: Unpack[ScoreOptions],
    ) -> Float64Array:
        """Score given documents, whether or not they match.

        Parameters
        ----------
        query, model
            As for `search`.
        ids
            The documents' ids.
        **options
            `preset`, `where` and `operators`, as for `search`.

        Returns
        -------
        numpy.ndarray
            A score for each id, in the order given. One that a filter rules out gets −∞.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon tide", "b": "river sea"})
        >>> index.score("moon", ["b", "a"], "jm:lambda=0.5").round(2)
        array([-2.08, -0.98])
        """
        return self.searcher.prepare(model, **options).score(query, id_list(ids))

    def rerank(
        self,
        query: Query,
        ids: Iterable[str],
        model: RankingLike = None,
        **options: Unpack[ScoreOptions],
    ) -> Hits:
        """Put given documents in order, whether or not they match.

        Parameters
        ----------
        query, model
            As for `search`.
        ids
            The documents' ids, such as another engine's results.
        **options
            `preset`, `where` and `operators`, as for `search`.

        Returns
        -------
        Hits
            Each document once, best first, except any that a filter rules out.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon tide", "b": "river sea"})
        >>> index.rerank("moon", ["b", "a"]).ids
        ['a', 'b']
        """
        return self.searcher.prepare(model, **options).rerank(query, id_list(ids))

    def explain(
        self, query: Query, id: str, model: RankingLike = None, **options: Unpack[Options]
    ) -> Explanation:
        """Show how one document's score is reached.

        Parameters
        ----------
        query, model
            As for `search`.
        id
            The document's id.
        **options
            Those of `search`.

        Returns
        -------
        Explanation
            What each word, and each stage, adds to the score. It prints as a table.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon tide", "b": "river sea"})
        >>> round(index.explain("moon", "a", "jm:lambda=0.5").score, 2)
        -0.98
        """
        return self.searcher.prepare(model, **options).explain(query, id_list(id)[0])

    def highlight(
        self, query: Query, id: str, model: RankingLike = None, **options: Unpack[Options]
    ) -> dict[str, Snippet]:
        """Mark a query's words in the whole of one document.

        Parameters
        ----------
        query, model
            As for `search`.
        id
            The document's id.
        **options
            Those of `search`.

        Returns
        -------
        dict
            For each field, a `Snippet` of all its text.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "The moon pulls the tides."})
        >>> index.highlight("tide", "a")["text"].html()
        'The moon pulls the <mark>tides</mark>.'
        """
        prepared = self.searcher.prepare(model, **options)
        document = stored_under(prepared.snapshot, id_list([id])[0], prepared.by_document)
        return Highlighter(prepared.function(query), prepared.analyzer).whole(document)

    def clarity(
        self,
        query: Query,
        model: RankingLike = None,
        documents: int = CLARITY_DOCUMENTS,
        **options: Unpack[Options],
    ) -> float:
        """Predict how well a query will do, by how far its results are from the collection.

        Parameters
        ----------
        query, model, **options
            As for `search`.
        documents
            How many of the best results make the query's language model.

        Returns
        -------
        float
            That model's divergence from the collection's, in bits. It is 0 if nothing is found.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon tide", "b": "tide table", "c": "tide mill"})
        >>> index.clarity("moon") > index.clarity("tide")
        True
        """
        return clarity(self.searcher.prepare(model, **options), query, documents)

    def resolve(self, model: RankingLike = None, *, preset: str | None = None) -> Ranking:
        """Fix the parameters that a ranking estimates from the collection.

        Parameters
        ----------
        model, preset
            As for `search`.

        Returns
        -------
        Model or Pipeline
            The ranking as a search of this index would run it.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "moon tide", "b": "tide tide"}).resolve("auto").name
        'two-stage'
        """
        return self.searcher.prepare(model, preset=preset).model
