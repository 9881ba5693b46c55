"""The commands that turn scores into figures for other uses: `features` and `clarity`."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from ir_lm.cli.options.arguments import DEPTH, OUTPUT, Flag, JsonOption, Repeated, VectorsOption
from ir_lm.cli.options.evaluation import ByDocumentOption, JudgementOptions, RunOptions, TableOption
from ir_lm.cli.options.ranking import MatchingOptions, OperatorsOption, RankingOptions
from ir_lm.cli.options.topics import TopicEncodingOption, TopicOptions
from ir_lm.cli.output import print_figures, print_json
from ir_lm.errors import ParameterError, notices


def features(
    directory: Path,
    topics: Path,
    qrels: str | None = None,
    /,
    *,
    output: Annotated[Path, OUTPUT],
    feature: Repeated = (),
    run: Path | None = None,
    k: Annotated[int, DEPTH] = 100,
    format: Literal["letor", "csv"] | None = None,
    threads: int | None = None,
    exclude_own_id: Flag = False,
    vectors: VectorsOption = None,
    operators: OperatorsOption = None,
    by_document: ByDocumentOption = True,
    ranking: RankingOptions = RankingOptions(),
    topic_options: TopicOptions = TopicOptions(),
    encoding: TopicEncodingOption = "utf-8",
    judgements: JudgementOptions = JudgementOptions(),
    run_options: RunOptions = RunOptions(),
) -> None:
    """Write a table of features for learning to rank.

    Parameters
    ----------
    directory
        The index.
    topics
        A file of queries, or irds:NAME.
    qrels
        The judgements that give the labels. Without them, every label is 0.
    output
        The file to write; - is standard output.
    feature
        A ranking, whose score it gives, or length, query_length, coverage or clarity. Repeat it
        for more. By default, the main models, feedback, word order, each field and the lengths.
    run
        Take the candidates from this run of any engine, and not from a search by --model.
    k
        How many candidates for each topic.
    format
        letor is the format of SVMlight and LETOR. It is the default, except for a .csv file.
    threads
        By default, one for each processor.
    exclude_own_id
        Leave the document with a query's own id out of its candidates.
    """
    from ir_lm.evaluation.experiments.features import feature_table, looks_like_features
    from ir_lm.formats.io.output import check_output, check_same_kind
    from ir_lm.index import Index

    check_output(output, list(filter(None, [*topic_options.files(topics), qrels, run, vectors])))
    check_same_kind(output, looks_like_features)
    if run and ranking != RankingOptions():
        raise ParameterError("the candidates come from --run or from a model; give one of them")
    chosen = ranking.chosen()
    table = feature_table(
        Index.open(directory),
        topic_options.read(topics, encoding),
        judgements.read(qrels, encoding) if qrels else None,
        list(feature) or None,
        candidates=next(run_options.read([run], encoding)) if run else chosen,
        k=k,
        relevance_level=judgements.relevance_level,
        threads=threads,
        exclude_own_id=exclude_own_id,
        vectors=vectors,
        operators=operators,
        by_document=by_document,
        topic_ids=topic_options.topic_ids,
    )
    table.write(output, format or ("csv" if ".csv" in output.suffixes else "letor"))
    notices.info("wrote %s rows of %s", f"{len(table):,}", ", ".join(table.names))


def clarity(
    directory: Path,
    query: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    topics: Path | None = None,
    documents: int = 500,
    as_json: JsonOption = False,
    style: TableOption = "text",
    ranking: RankingOptions = RankingOptions(),
    matching: MatchingOptions = MatchingOptions(),
    topic_options: TopicOptions = TopicOptions(),
    encoding: TopicEncodingOption = "utf-8",
) -> None:
    """Predict how well queries will do, without judgements. A higher clarity is better.

    Parameters
    ----------
    directory
        The index.
    query
        One query.
    topics
        A file of queries, or irds:NAME, in place of one query.
    documents
        How many of the best results make the query's language model.
    """
    from ir_lm.evaluation.tables import Table
    from ir_lm.index import Index
    from ir_lm.ranking.clarity import clarities

    if query is not None and topics is None:
        queries = {query: query}
    elif query is None and topics is not None:
        queries = topic_options.read(topics, encoding)
    else:
        raise ParameterError("give either one query, or a file of them with --topics")
    prepared = Index.open(directory).searcher.prepare(ranking.chosen(), **matching.as_keywords())
    values = clarities(prepared, queries, documents)
    if as_json:
        print_json(values)
    else:
        print_figures(Table(["query", "clarity"], list(values.items())), style)
