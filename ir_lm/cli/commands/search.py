"""The commands that answer queries."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import (
    DEPTH,
    OUTPUT,
    EncoderOption,
    Flag,
    JsonOption,
    Repeated,
    VectorsOption,
)
from ir_lm.cli.options.evaluation import RunOptions
from ir_lm.cli.options.page import PageOptions
from ir_lm.cli.options.ranking import MatchingOptions, RankingOptions
from ir_lm.cli.options.topics import TopicEncodingOption, TopicOptions
from ir_lm.cli.output import explained, print_hits, print_json, print_lines
from ir_lm.errors import ParameterError, notices
from ir_lm.messages import shown

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from ir_lm.ranking.results.hits import Hits

_EMPTY_QUERIES_NAMED = 5
"""How many queries without results get a notice of their own, before the rest are only counted."""


def search(
    directory: Path,
    query: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    k: Annotated[int, DEPTH] = 10,
    explain: Flag = False,
    whole: Flag = False,
    as_json: JsonOption = False,
    relevant: Repeated = (),
    like: Repeated = (),
    vector: str | None = None,
    encoder: EncoderOption = None,
    ranking: RankingOptions = RankingOptions(),
    matching: MatchingOptions = MatchingOptions(),
    page: PageOptions = PageOptions(),
) -> None:
    """Show the best documents for a query.

    Parameters
    ----------
    directory
        The index.
    query
        Plain text, unless --lenient or --operators is given. With --where, --sort or --facet, ""
        finds every document that passes.
    k
        How many results.
    explain
        Show what each word adds to each score, and the model's formula with its numbers.
    whole
        Show each document in full, with the query's words marked, in place of its snippet.
    relevant
        Expand the query from this document, which you found relevant. Repeat it for more.
    like
        The same, but leave the document out of the results. The query may then be "".
    vector
        The query's vector, if the index has ready-made ones: a list such as [0.1,0.2], or a file
        that holds just one, as for --vectors of `ir-lm run`.
    """
    from ir_lm.index import Index
    from ir_lm.ranking.stages.feedback import marking

    chosen = marking(ranking.chosen(), relevant, like)
    index = Index.open(directory, encoder=encoder)
    page.check(index.snapshot)
    options = matching.as_keywords()
    if vector is not None:
        options["vector"] = _given_vector(vector)
    if page.facet:
        # Any `where`, even an empty one, lets an empty query browse.
        options["where"] = matching.where
    hits = index.search(query, chosen, k, offset=page.offset, sort=page.sort, **options)
    if hits.notice:
        notices.warning("%s", hits.notice)
    if page.offset and not hits and hits.total:
        notices.warning("--offset is past the last result, which is number %d", hits.total)
    # Only an unknown word is worth the time that a new process takes to list the words.
    correction = hits.correction if hits.unknown_terms else None
    if correction:
        notices.warning("did you mean: %s", correction)
    if hits.expansion:
        shares = (f"{word} {share:.3f}" for word, share in hits.expansion.items())
        notices.info("expanded with: %s", ", ".join(shares))
    if not as_json:
        print_hits(hits, explain=explain, whole=whole)
        if page.is_counting:
            page.print_counts(hits)
        return
    listed = list(map(explained, hits)) if explain else hits.to_dicts()
    if whole:
        for values, hit in zip(listed, hits, strict=True):
            values["fields"] = {name: marked._asdict() for name, marked in hit.highlighted.items()}
    print_json({"hits": listed, **page.counts(hits)} if page.is_counting else listed)


def run(
    directory: Path,
    topics: Path,
    /,
    *,
    output: Annotated[Path, OUTPUT],
    k: Annotated[int, DEPTH] = 1000,
    tag: str = "ir-lm",
    threads: int | None = None,
    scheduler: str | None = None,
    exclude_own_id: Flag = False,
    vectors: VectorsOption = None,
    encoder: EncoderOption = None,
    ranking: RankingOptions = RankingOptions(),
    matching: MatchingOptions = MatchingOptions(),
    topic_options: TopicOptions = TopicOptions(),
    encoding: TopicEncodingOption = "utf-8",
) -> None:
    """Search for every topic, and write a TREC run file.

    Parameters
    ----------
    directory
        The index.
    topics
        A file of queries, or irds:NAME.
    output
        The run file; - is standard output.
    k
        How many results for each query.
    tag
        The run's name, for its last column.
    threads
        By default, one for each processor.
    scheduler
        Divide the index's shards among the workers of this Dask scheduler. With local, a cluster
        of --threads workers is started on this machine. The run is the same.
    exclude_own_id
        Leave the document with a query's own id out of its results.
    """
    from ir_lm.formats.judgements.runs import write_run
    from ir_lm.index import Index
    from ir_lm.ranking.batches import search_each

    chosen = ranking.chosen()
    queries = topic_options.read(topics, encoding)
    _check_output(output, directory, *topic_options.files(topics), vectors, *matching.files)
    index = Index.open(directory, encoder=encoder)
    options = matching.as_keywords()
    options["vectors"] = vectors
    notices.info("model: %s", index.resolve(chosen))
    if index.snapshot.has_passages and not matching.by_document:
        notices.info("the results are passages; judgements of documents need --by-document")
    # Results are written as they are found, so a cluster must stay open until the last.
    with ExitStack() as stack:
        if scheduler is None:
            prepared = index.searcher.prepare(chosen, **options)
            found = search_each(prepared, queries, k, threads, exclude_own_id)
        else:
            from ir_lm.integrations.cluster import Cluster

            cluster = stack.enter_context(Cluster(scheduler, workers=threads))
            found = cluster.search_each(
                index, queries, chosen, k, exclude_own_id=exclude_own_id, **options
            )
        write_run(output, _noting_empty(found), tag)


def rerank(
    directory: Path,
    topics: Path,
    run: Path,
    /,
    *,
    output: Annotated[Path, OUTPUT],
    k: Annotated[int | None, DEPTH] = None,
    tag: str = "ir-lm",
    vectors: VectorsOption = None,
    encoder: EncoderOption = None,
    ranking: RankingOptions = RankingOptions(),
    matching: MatchingOptions = MatchingOptions(),
    topic_options: TopicOptions = TopicOptions(),
    encoding: TopicEncodingOption = "utf-8",
    run_options: RunOptions = RunOptions(),
) -> None:
    """Score and reorder the documents of a run from any engine.

    Parameters
    ----------
    directory
        The index.
    topics
        A file of queries, or irds:NAME.
    run
        The run to reorder.
    output
        The new run file; - is standard output.
    k
        Take only this many of each query's first documents. By default, all.
    tag
        The run's name, for its last column.
    """
    from ir_lm.formats.judgements.runs import write_run
    from ir_lm.index import Index
    from ir_lm.ranking.batches import rerank_each

    chosen = ranking.chosen()
    queries = topic_options.read(topics, encoding)
    (given,) = run_options.read([run])
    _check_output(output, directory, *topic_options.files(topics), run, vectors, *matching.files)
    options = matching.as_keywords()
    options["vectors"] = vectors
    prepared = Index.open(directory, encoder=encoder).searcher.prepare(chosen, **options)
    notices.info("model: %s", prepared.model)
    write_run(output, rerank_each(prepared, queries, given, k), tag)


def suggest(
    index: str,
    text: str,
    /,
    *,
    n: Annotated[int, Parameter(name=["-n", "-k"])] = 10,
    group: Flag = False,
    correct: Flag = False,
    as_json: JsonOption = False,
) -> None:
    """Complete or correct a query, or group its keywords, with the collection's own phrases.

    Parameters
    ----------
    index
        The index's folder.
    text
        What is typed so far. End it with a space to say that its last word is finished.
    n
        The most suggestions to print.
    group
        Only group the words, given in any order, and print one phrase or word a line.
    correct
        Only mend the misspelt words, and print the whole query, or nothing if it seems right.
    """
    from ir_lm.index import Index

    if group and correct:
        raise ParameterError("choose either --group or --correct")
    opened = Index.open(index)
    if correct:
        correction = opened.search(text, k=1, operators="lenient").correction
        lines = [correction] if correction else []
    else:
        lines = opened.group_keywords(text) if group else opened.suggest(text, n)
    if not lines:
        lacking = "likelier spelling of" if correct else "phrase that goes on from"
        notices.warning("the collection has no %s this", lacking)
    if as_json:
        print_json(lines)
    else:
        print_lines(lines)


def _given_vector(text: str) -> "ArrayLike":
    """What --vector gives. A list stays as its JSON, which the search reads and checks."""
    from ir_lm.formats.judgements.query_vectors import only_vector

    if text.lstrip().startswith("["):
        return text
    # Unlike `Path.exists`, it does not raise for a name that is too long.
    if not os.path.exists(text):  # noqa: PTH110
        raise ParameterError(
            f"--vector takes a list in brackets, as in [0.1,0.2], or a file, and not {shown(text)}"
        )
    return only_vector(text)


def _noting_empty(results: Iterable[tuple[str, "Hits"]]) -> Iterator[tuple[str, "Hits"]]:
    """Pass the results on, with a notice of the queries that found nothing."""
    empty_queries = 0
    for query_id, hits in results:
        if not hits:
            empty_queries += 1
            if empty_queries <= _EMPTY_QUERIES_NAMED:
                reason = f": {hits.notice}" if hits.notice else ""
                notices.warning("query %s has no results%s", query_id, reason)
        yield query_id, hits
    if empty_queries > _EMPTY_QUERIES_NAMED:
        notices.warning("%d queries in all have no results", empty_queries)


def _check_output(output: Path, directory: Path, *inputs: str | PathLike[str] | None) -> None:
    """Refuse to write a run over an input, a file of the index, or any file that is not a run."""
    from ir_lm.formats.io.output import check_output, check_same_kind
    from ir_lm.formats.judgements.runs import looks_like_run
    from ir_lm.storage.files.folder import is_index_file

    check_output(output, list(filter(None, inputs)))
    if output.parent.resolve() == directory.resolve() and is_index_file(output.name):
        raise ParameterError("--output would replace a file of the index; name another file")
    check_same_kind(output, looks_like_run)
