"""The public face of an index. Each method hands its work to the package that owns it."""

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

from ir_lm.analysis import Analyzer, Tokenizer
from ir_lm.analysis.languages import StopwordChoice
from ir_lm.analysis.terms import Term, spare_term
from ir_lm.arrays import Float64Array
from ir_lm.errors import ClosedError, InputError, ParameterError
from ir_lm.formats.documents.source import with_options
from ir_lm.formats.io.sources import PathLike
from ir_lm.neural.encoders import EncoderChoice
from ir_lm.options import option
from ir_lm.ranking.batches import search_each
from ir_lm.ranking.clarity import CLARITY_DOCUMENTS, clarity
from ir_lm.ranking.paging import Sort, search_page
from ir_lm.ranking.query.conditions import Where, parse_conditions
from ir_lm.ranking.query.exclusion import chosen_for_deletion
from ir_lm.ranking.query.queries import Query, id_list, query_mapping
from ir_lm.ranking.results.explanation import Explanation
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.results.loans import Lender
from ir_lm.ranking.results.runs import Run
from ir_lm.ranking.results.snippets import Highlighter, Snippet
from ir_lm.ranking.results.text_loader import text_loader
from ir_lm.ranking.searcher import Options, ScoreOptions, Searcher
from ir_lm.ranking.spelling import Ranking, RankingLike
from ir_lm.records import Document, Text
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.build_options import BuildOptions, DuplicatePolicy
from ir_lm.storage.files.folder import DiskFolder, Folder
from ir_lm.storage.reader import reports
from ir_lm.storage.reader.analysis_check import analyzer_of, require_own_tokenizer
from ir_lm.storage.reader.index_encoder import IndexEncoder
from ir_lm.storage.reader.matrix import CountMatrix, count_matrix
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.reader.whole_documents import stored_under, whole_documents, whole_ids
from ir_lm.storage.writer import changes
from ir_lm.storage.writer.backup import back_up
from ir_lm.storage.writer.sync import Synced, SyncRequest, sync
from ir_lm.storage.writer.transaction import Added
from ir_lm.vectors import LENGTH

# Language models and suggestions are imported when first used, so that a search starts sooner.
if TYPE_CHECKING:
    from ir_lm.language.unigram.model import UnigramModel


class Index:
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

    def __init__(
        self,
        snapshot: Snapshot,
        tokenizer: Tokenizer | None = None,
        encoder: IndexEncoder | None = None,
    ) -> None:
        if not isinstance(snapshot, Snapshot):
            raise ParameterError("get an index from Index.open(path) or Index.build(documents)")
        self._tokenizer = tokenizer
        self._encoder = encoder or IndexEncoder()
        self._path = snapshot.folder.path
        self._following = threading.Lock()
        self._lender = Lender()
        self._move_to(snapshot, None)

    # Building, opening and closing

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
        >>> records = [{"id": "a", "title": "Tides", "text": "The moon pulls.", "year": 1687}]
        >>> Index.build(records, "notes").search("tide")[0].title
        'Tides'
        """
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
        >>> Index.build({"a": "moon"}, "notes").close()
        >>> with Index.open("notes") as index:
        ...     index.ids()
        ['a']
        """
        index = _open(DiskFolder(Path(path), wait), tokenizer, IndexEncoder(encoder))
        if encoder is not None:
            index._encoder.of_index(index.snapshot)
        return index

    def close(self) -> None:
        """Release the index's files. Closing again does nothing.

        Earlier results keep their ids and scores, and whatever needs the index raises
        `ClosedError`. Work that another thread has begun holds the files until it returns.

        Examples
        --------
        >>> index = Index.build({"a": "moon"})
        >>> hits = index.search("moon")
        >>> index.close()
        >>> hits.ids
        ['a']
        """
        self._lender.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # Searching and scoring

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
            Conditions on metadata, fields or ids, such as `{"year": {">=": 2000}}`. With these or
            with `sort`, an empty query finds every document that passes.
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
        >>> index = Index.build({"a": "moon tide", "b": "tide tide", "c": "river sea"})
        >>> index.search("tide", "dirichlet:mu=2")
        Hits({'b': -0.2877, 'a': -0.6931})
        """
        prepared = self.searcher.prepare(model, **options)
        if offset == 0 and sort is None and "where" not in options:
            return prepared.search([query], k)[0]
        return search_page(prepared, query, k, offset, sort, options.get("where") is not None)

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
        >>> Index.build({"a": "moon tide", "b": "tide tide"}).resolve("auto").name
        'two-stage'
        """
        return self.searcher.prepare(model, preset=preset).model

    # Language models and suggestions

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
        >>> index = Index.build({"a": "spring tide", "b": "a spring tide", "c": "moon"})
        >>> index.group_keywords("tide moon spring")
        ['spring tide', 'moon']
        """
        from ir_lm.suggestions.suggest import group_keywords

        return group_keywords(self.searcher, text)

    # Documents, terms and counts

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
        >>> Index.build({"a": "moon tide", "b": "tide tide"}).info()["tokens"]
        4
        """
        return reports.describe(self.snapshot)

    def verify(self) -> None:
        """Read every byte of the index, and raise `DamagedError` if any has changed.

        Examples
        --------
        >>> Index.build({"a": "moon"}, "notes").verify()
        """
        reports.verify(self.snapshot.folder)

    # Changing

    def add(
        self,
        documents: Any,
        *,
        duplicates: DuplicatePolicy = BuildOptions.duplicates,
        memory: int | str = BuildOptions.memory,
        threads: int | None = None,
        **reading: Any,
    ) -> Added:
        """Add documents and commit them. If it fails, nothing is added.

        Parameters
        ----------
        documents
            Anything that `build` takes. A file of a folder that was indexed gets the id that it has
            in the folder and, if it is one document, replaces that.
        duplicates
            What to do with an id that is already there: "error" stops, "skip" keeps the old
            document, and "replace" keeps the new one.
        memory, threads, **reading
            As for `build`.

        Returns
        -------
        Added
            How many documents were `new`, `replaced` and `skipped`.

        Examples
        --------
        >>> index = Index.build({"a": "moon"})
        >>> index.add({"a": "full moon", "b": "sea"}, duplicates="replace")
        Added(new=1, replaced=1, skipped=0)
        """
        options = BuildOptions(duplicates=duplicates, memory=memory, threads=threads)
        documents = with_options(documents, reading)
        snapshot, added = changes.add(
            self.snapshot, documents, self._tokenizer, self._encoder, options
        )
        self._follow(snapshot)
        return added

    def sync(
        self,
        folder: PathLike,
        *,
        force: bool = False,
        duplicates: DuplicatePolicy | None = None,
        memory: int | str = BuildOptions.memory,
        threads: int | None = None,
        **reading: Any,
    ) -> Synced:
        """Follow a folder's new, changed and removed files in one commit, reading only those.

        Documents that came from elsewhere stay. If nothing has changed, nothing is committed.

        Parameters
        ----------
        folder
            A folder that was indexed, wherever it is now, or the first folder of an empty index.
        force
            Whether to go on even though the folder is empty, or seems to be another.
        duplicates
            As for `add`. By default the folder's files are treated as when it was indexed, and an
            id that a document from elsewhere has is an error.
        memory, threads
            As for `build`.
        **reading
            Options of `read_documents`, to change those that the folder was indexed with.

        Returns
        -------
        Synced
            How many files were `new`, `changed`, `removed` and `unchanged`.

        Examples
        --------
        >>> from pathlib import Path
        >>> Path("notes").mkdir()
        >>> _ = Path("notes/moon.txt").write_text("The moon pulls.")
        >>> index = Index.build("notes")
        >>> _ = Path("notes/sea.txt").write_text("The sea follows.")
        >>> index.sync("notes")
        Synced(new=1, changed=0, removed=0, unchanged=1)
        """
        options = BuildOptions(duplicates=duplicates or "error", memory=memory, threads=threads)
        request = SyncRequest(folder, reading, duplicates, force)
        snapshot, synced = sync(self.snapshot, request, self._tokenizer, self._encoder, options)
        self._follow(snapshot)
        return synced

    def delete(
        self,
        ids: str | Iterable[str] | None = None,
        *,
        where: Where | None = None,
        ignore_missing: bool = False,
    ) -> int:
        """Delete documents and commit that. They stop counting in every statistic at once.

        Parameters
        ----------
        ids
            One id, or several.
        where
            In place of ids, conditions as for `search`, which are applied to the latest commit.
        ignore_missing
            Whether to pass over an unknown id. Otherwise it is an error, and nothing is deleted.

        Returns
        -------
        int
            How many documents were deleted.

        Examples
        --------
        >>> Index.build({"a": "moon", "b": "sea"}).delete(["a", "z"], ignore_missing=True)
        1
        >>> Index.build({"a/1": "moon", "b/1": "sea"}).delete(where={"id": {"prefix": "a/"}})
        1
        """
        if ids is not None and where is None:
            snapshot, deleted = changes.delete(self.snapshot, id_list(ids), ignore_missing)
        elif ids is None and where is not None:
            choose = partial(chosen_for_deletion, conditions=parse_conditions(where))
            snapshot, deleted = changes.delete_chosen(self.snapshot, choose)
        else:
            raise ParameterError(f"delete either by ids or by {option('where')}")
        self._follow(snapshot)
        return deleted

    def compact(
        self, *, memory: int | str = BuildOptions.memory, threads: int | None = None
    ) -> None:
        """Merge the segments and drop what was deleted. Results stay the same.

        Parameters
        ----------
        memory, threads
            As for `build`.

        Examples
        --------
        >>> index = Index.build({"a": "moon", "b": "sea"})
        >>> index.delete("a")
        1
        >>> index.compact()
        >>> index.info()["deleted_documents"]
        0
        """
        options = BuildOptions(memory=memory, threads=threads)
        self._follow(changes.compact(self.snapshot, options))

    def backup(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Copy the index as its last commit left it, even while others write to it.

        Parameters
        ----------
        path
            The folder for the copy, which is an index like any other.
        overwrite
            Whether to replace an index that is there. Of an earlier backup, only what has changed
            is copied.

        Examples
        --------
        >>> Index.build({"a": "moon"}).backup("copy")
        >>> Index.open("copy").ids()
        ['a']
        """
        back_up(self.snapshot.folder, DiskFolder(Path(path)), overwrite=overwrite)

    def refresh(self) -> bool:
        """Move to the latest commit, which another process may have made.

        Returns
        -------
        bool
            Whether there was a later commit.

        Examples
        --------
        >>> writer = Index.build({"a": "moon"}, "notes")
        >>> reader = Index.open("notes")
        >>> writer.add({"b": "sea"}).new
        1
        >>> len(reader), reader.refresh(), len(reader)
        (1, True, 2)
        """
        before = self.snapshot
        self._follow(before)
        return self.snapshot is not before

    # What it is made of

    @property
    def path(self) -> Path | None:
        """The index's folder, or None if it is in memory."""
        return self._path

    @property
    def searcher(self) -> Searcher:
        """What searches the current commit. Raises `ClosedError` after `close`."""
        return self._searcher.value

    @property
    def snapshot(self) -> Snapshot:
        """The files of the current commit."""
        return self.searcher.snapshot

    def __len__(self) -> int:
        return self.snapshot.statistics.documents

    def __contains__(self, id: object) -> bool:
        snapshot = self.snapshot
        if snapshot.has_passages and snapshot.find_documents([str(id)])[0] != NO_ADDRESS:
            return True
        return bool(snapshot.find([str(id)])[0] != NO_ADDRESS)

    def __repr__(self) -> str:
        contents = "closed" if self._searcher.has_ended else reports.size_in_words(self.snapshot)
        return f"Index({contents}, {self.path or 'in memory'})"

    def __reduce__(self) -> tuple[object, ...]:
        return _open, (self.snapshot.folder, self._tokenizer, self._encoder)

    def _follow(self, known: Snapshot) -> None:
        """Move to the folder's latest commit, reusing the files that `known` has open."""
        # Under a lock and from the folder, so that a slow thread cannot bring back an old commit.
        # A write that is committed has succeeded, even if the index was closed meanwhile.
        with self._following, suppress(ClosedError):
            latest = Snapshot.latest(known.folder, known)
            if latest.encoded_manifest != self.snapshot.encoded_manifest:
                self._move_to(latest, self.searcher.analyzer)

    def _move_to(self, snapshot: Snapshot, last_analyzer: Analyzer | None) -> None:
        analyzer = analyzer_of(snapshot, self._tokenizer)
        if last_analyzer and analyzer == last_analyzer:
            analyzer = last_analyzer  # It remembers the words that it has analysed.
        self._searcher = self._lender.lend(
            Searcher(snapshot, analyzer, self._lender, self._encoder)
        )


def _open(folder: Folder, tokenizer: Tokenizer | None, encoder: IndexEncoder) -> Index:
    index = Index(Snapshot.latest(folder), tokenizer, encoder)
    require_own_tokenizer(index.snapshot, index.searcher.analyzer)
    return index


def _one_term(analyzer: Analyzer, word: str) -> str | None:
    """The term that a word gives, or None if it gives none, as a stop word does."""
    if not isinstance(word, str):
        raise InputError(f"expected one word, not {word!r:.60}")
    terms = analyzer.terms_named_by(spare_term(word))
    if len(terms) > 1:
        raise InputError(f"{word!r:.60} gives several terms, {terms!r:.60}; ask for one at a time")
    return terms[0] if terms else None
