"""The commands that rank documents."""

import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import DEPTH, OUTPUT, Flag, JsonOption, Repeated
from ir_lm.cli.options.ranking import MatchingOptions, RankingOptions
from ir_lm.cli.options.topics import TopicOptions
from ir_lm.cli.output import print_json, printable
from ir_lm.errors import ParameterError, notices

if TYPE_CHECKING:
    from ir_lm.ranking.results.hits import Hits

_BOLD, _PLAIN = "\x1b[1m", "\x1b[0m"


def search(
    directory: Path,
    query: Annotated[str, Parameter(allow_leading_hyphen=True)],
    /,
    *,
    k: Annotated[int, DEPTH] = 10,
    explain: Flag = False,
    as_json: JsonOption = False,
    relevant: Repeated = (),
    like: Repeated = (),
    ranking: RankingOptions = RankingOptions(),
    matching: MatchingOptions = MatchingOptions(),
) -> None:
    """Show the best documents for a query.

    Parameters
    ----------
    directory
        The index.
    query
        Plain text, unless --operators is given.
    k
        How many results.
    explain
        Show what each word adds to each score.
    relevant
        Expand the query from this document, which you found relevant. Repeat it for more.
    like
        The same, but leave the document out of the results. The query may then be "".
    """
    from ir_lm.index import Index
    from ir_lm.ranking.stages.feedback import marking

    ranker = marking(ranking.ranker(), relevant, like)
    hits = Index.open(directory).search(query, ranker, k, **matching.as_keywords())
    if hits.notice:
        notices.warning("%s", hits.notice)
    if hits.expansion:
        shares = (f"{word} {share:.3f}" for word, share in hits.expansion.items())
        notices.info("expanded with: %s", ", ".join(shares))
    if not as_json:
        print_hits(hits, explain=explain)
    elif explain:
        print_json([hit.to_dict() | {"explanation": hit.explain().rows} for hit in hits])
    else:
        print_json(hits.to_dicts())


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
    ranking: RankingOptions = RankingOptions(),
    matching: MatchingOptions = MatchingOptions(),
    topic_options: TopicOptions = TopicOptions(),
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

    ranker, queries = ranking.ranker(), topic_options.read(topics)
    _check_output(output, directory, topics, matching.ids_from)
    index, options = Index.open(directory), matching.as_keywords()
    notices.info("model: %s", index.resolve(ranker))
    with ExitStack() as stack:
        if scheduler is None:
            prepared = index.searcher.prepare(ranker, **options)
            found = prepared.search_each(queries, k, threads, exclude_own_id)
        else:
            from ir_lm.integrations.cluster import Cluster

            found = stack.enter_context(Cluster(scheduler, workers=threads)).search_each(
                index, queries, ranker, k, exclude_own_id=exclude_own_id, **options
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
    ranking: RankingOptions = RankingOptions(),
    matching: MatchingOptions = MatchingOptions(),
    topic_options: TopicOptions = TopicOptions(),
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
    from ir_lm.formats.judgements.runs import read_run, write_run
    from ir_lm.index import Index

    ranker, queries, given = ranking.ranker(), topic_options.read(topics), read_run(run)
    _check_output(output, directory, topics, run, matching.ids_from)
    prepared = Index.open(directory).searcher.prepare(ranker, **matching.as_keywords())
    notices.info("model: %s", prepared.model)
    write_run(output, prepared.rerank_each(queries, given, k), tag)


def print_hits(hits: "Hits", *, explain: bool = False) -> None:
    marks = (_BOLD, _PLAIN) if sys.stdout.isatty() else ("[", "]")
    has_text = not hits.prepared.snapshot.minimal
    for hit in hits:
        title = " ".join(hit.title.split()) if has_text else ""
        print(printable(f"{hit.rank:>3}  {hit.score:9.4f}  {hit.id}  {title}").rstrip())
        if has_text and (snippet := hit.snippet).text:
            print(f"     {snippet.marked(*marks, printable)}")
        if explain:
            print(textwrap.indent(f"{hit.explain()}\n", " " * 5))


def _noting_empty(results: Iterable[tuple[str, "Hits"]]) -> Iterator[tuple[str, "Hits"]]:
    empty = 0
    for name, hits in results:
        if not hits and (empty := empty + 1) <= 5:
            notices.warning(
                "query %s has no results%s", name, f": {hits.notice}" * bool(hits.notice)
            )
        yield name, hits
    if empty > 5:
        notices.warning("%d queries in all have no results", empty)


def _check_output(output: Path, directory: Path, topics: Path, *inputs: Path | None) -> None:
    from ir_lm.formats.io.output import check_output, check_same_kind
    from ir_lm.formats.judgements.runs import looks_like_run
    from ir_lm.formats.judgements.topics import topics_file
    from ir_lm.storage.files.folder import is_index_file

    check_output(output, [topics_file(topics), *filter(None, inputs)])
    if output.parent.resolve() == directory.resolve() and is_index_file(output.name):
        raise ParameterError("--output would replace a file of the index; name another file")
    check_same_kind(output, looks_like_run)
