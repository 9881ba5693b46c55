"""`ir-lm ranks`: one query's precision and recall, rank by rank."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import EncodingOption, JsonOption
from ir_lm.cli.options.evaluation import JudgementOptions, RunOptions, TableOption
from ir_lm.cli.options.topics import TopicIdsOption
from ir_lm.cli.output import print_figures, print_json
from ir_lm.errors import ParameterError, notices
from ir_lm.messages import examples


def ranks(
    qrels: str,
    run: str,
    query: str,
    /,
    *,
    k: Annotated[int, Parameter(name="-k")] = 20,
    plot: Path | None = None,
    as_json: JsonOption = False,
    style: TableOption = "text",
    judgements: JudgementOptions = JudgementOptions(),
    run_options: RunOptions = RunOptions(),
    topic_ids: TopicIdsOption = "auto",
    encoding: EncodingOption = "utf-8",
) -> None:
    """Work out one query's precision and recall, rank by rank.

    Parameters
    ----------
    qrels
        The judgements, as for evaluate.
    run
        A run file.
    query
        The query's id in the judgements.
    k
        Up to this rank the table lists every result, and after it only the relevant ones.
    plot
        Draw the sawtooth curve of precision against recall in this .png, .svg or .pdf file.
    """
    from ir_lm.evaluation.measures.judging import matched_run
    from ir_lm.evaluation.reports import plots
    from ir_lm.evaluation.reports.rank_by_rank import rank_by_rank
    from ir_lm.formats.io.sources import source_name

    if plot:
        plots.check_image_path(plot)
    judged = judgements.read(qrels, encoding)
    if query not in judged:
        raise ParameterError(f"query {query!r} is not judged; the ids are {examples(list(judged))}")
    name = source_name(run)
    results = matched_run(next(run_options.read([run], encoding)), judged, name, topic_ids)
    if query not in results:
        raise ParameterError(f"{name} has no results for query {query!r}")
    working = rank_by_rank(
        results[query], judged[query], relevance_level=judgements.relevance_level
    )
    try:
        if as_json:
            print_json([row._asdict() for row in working.rows])
        else:
            print_figures(working.table(k), style)
    finally:
        # The plot is still wanted if the figures' reader has left, as `head` does.
        if plot:
            plots.save(working.plot(), plot)
            notices.info("wrote %s", plot)
