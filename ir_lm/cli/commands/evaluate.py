"""`ir-lm evaluate`: the figures of run files."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import EncodingOption, JsonOption, expanded
from ir_lm.cli.options.evaluation import JudgementOptions, MeasuresOption, RunOptions, TableOption
from ir_lm.cli.options.topics import TopicIdsOption
from ir_lm.cli.output import print_figures, print_json
from ir_lm.errors import ParameterError
from ir_lm.evaluation.tables import Table

if TYPE_CHECKING:
    from ir_lm.evaluation.measures.evaluation import Evaluation


def evaluate(
    qrels: str,
    /,
    *runs: Annotated[str, Parameter(required=True, allow_leading_hyphen=False)],
    measures: MeasuresOption = None,
    per_query: Annotated[bool, Parameter(alias="-q")] = False,
    as_json: JsonOption = False,
    style: TableOption = "text",
    judgements: JudgementOptions = JudgementOptions(),
    run_options: RunOptions = RunOptions(),
    topic_ids: TopicIdsOption = "auto",
    encoding: EncodingOption = "utf-8",
) -> None:
    """Score run files against judgements, with trec_eval's figures.

    Parameters
    ----------
    qrels
        The judgements: a TREC, BEIR or SMART file, a table, a folder such as BEIR's, or irds:NAME.
    runs
        Run files. A judged query that a run lacks counts as 0.
    per_query
        Show every query's values as well.
    """
    from ir_lm.evaluation.measures.evaluation import evaluate_queries
    from ir_lm.evaluation.measures.names import parse_measures
    from ir_lm.formats.io.sources import source_name

    runs = expanded(runs)
    for path in runs:
        # In `-m AP nDCG@10`, the second measure is taken for a run.
        if "@" in path and not Path(path).exists():
            raise ParameterError(f"there is no run file {path}; each measure needs its own -m")
    parsed = parse_measures(measures)
    judged = judgements.read(qrels, encoding)
    unread = run_options.read(runs, encoding)
    results = {
        path: evaluate_queries(
            next(unread),
            judged,
            parsed,
            relevance_level=judgements.relevance_level,
            topic_ids=topic_ids,
            name=source_name(path),
        )
        for path in runs
    }
    measure_names = [measure.name for measure in parsed]
    if as_json:
        figures = {
            path: result.per_query if per_query else result.means
            for path, result in results.items()
        }
        print_json(figures if len(runs) > 1 else figures[runs[0]])
    elif not per_query:
        print_figures(_table_of_means(results, measure_names), style)
    elif len(runs) == 1:
        print_figures(results[runs[0]].table(), style)
    else:
        print_figures(_table_of_queries(results, measure_names), style)


def _table_of_means(results: dict[str, "Evaluation"], measure_names: list[str]) -> Table:
    """A row for each measure, and a column for each run."""
    rows: list[list[str | float]] = []
    for name in measure_names:
        means = [result.means[name] for result in results.values()]
        rows.append([name, *means])
    return Table(["measure", *results], rows)


def _table_of_queries(results: dict[str, "Evaluation"], measure_names: list[str]) -> Table:
    """A row for each query of each run, and a column for each measure."""
    rows = [[path, *row] for path, result in results.items() for row in result.table().rows]
    return Table(["run", "query", *measure_names], rows)
