"""`ir-lm tune`: a cross-validated sweep of a model's parameters."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import DEPTH, OUTPUT, Flag, JsonOption, Repeated, VectorsOption
from ir_lm.cli.options.evaluation import (
    ByDocumentOption,
    FoldsOption,
    JudgementOptions,
    TableOption,
)
from ir_lm.cli.options.ranking import OperatorsOption, find_classes_here
from ir_lm.cli.options.topics import TopicEncodingOption, TopicOptions
from ir_lm.cli.output import print_figures, print_json
from ir_lm.errors import ParameterError, notices
from ir_lm.evaluation.tables import TableFormat

if TYPE_CHECKING:
    from ir_lm.evaluation.experiments.cross_validation import Tuning

_BEFORE_SUMMARY = {"latex": "% ", "markdown": "- "}
"""What begins each line of the summary, so that it can be pasted along with the tables."""


def tune(
    directory: Path,
    topics: str,
    qrels: str,
    /,
    *,
    model: str = "dirichlet",
    sweep: Repeated = (),
    mu: str | None = None,
    lambda_: Annotated[str | None, Parameter(name="--lambda")] = None,
    background: str | None = None,
    measure: Annotated[str, Parameter(alias="-m")] = "AP",
    folds: FoldsOption = 5,
    seed: int = 0,
    k: Annotated[int, DEPTH] = 1000,
    threads: int | None = None,
    exclude_own_id: Flag = False,
    vectors: VectorsOption = None,
    operators: OperatorsOption = None,
    by_document: ByDocumentOption = True,
    output: Annotated[Path | None, OUTPUT] = None,
    plot: Path | None = None,
    as_json: JsonOption = False,
    style: TableOption = "text",
    topic_options: TopicOptions = TopicOptions(),
    encoding: TopicEncodingOption = "utf-8",
    judgements: JudgementOptions = JudgementOptions(),
) -> None:
    """Find a model's best parameters, and what they give on topics they were not chosen on.

    Parameters
    ----------
    directory
        The index.
    topics
        A file of queries, or irds:NAME.
    qrels
        A file of judgements, or irds:NAME.
    model
        The ranking, with any parameters to hold still, as in two-stage:lambda=0.5. Unless values
        are given, its other parameters are swept over their usual ones. `ir-lm models` lists the
        models and stages.
    sweep
        A parameter and its values: k1=0.9,1.2 for a list, mu=10..5000:20 for 20 in a range, or
        just mu for the usual ones. A stage, such as rm3, stands for all its parameters. Repeat it
        to try every combination.
    mu
        Short for --sweep mu=VALUES. A single value is held still.
    lambda_
        The same for lambda, the weight of the collection model.
    background
        The same for the collection model: cf, df or cf,df.
    measure
        The measure to maximise.
    seed
        Of the split into folds.
    k
        How many results for each query.
    threads
        By default, one for each processor.
    exclude_own_id
        Leave the document with a query's own id out of its results.
    output
        Write the held-out run to this file.
    plot
        Draw the sweep in this .png, .svg or .pdf file.
    """
    from ir_lm.evaluation.experiments import cross_validation
    from ir_lm.evaluation.experiments.grids import written_grid
    from ir_lm.evaluation.reports import plots
    from ir_lm.formats.io.output import check_output, check_same_kind
    from ir_lm.formats.judgements.runs import looks_like_run
    from ir_lm.index import Index

    find_classes_here()
    if plot:
        plots.check_image_path(plot)
    if output:
        if str(output) == "-":
            raise ParameterError("the tables go to standard output, so name a file for the run")
        check_output(output, [topics, qrels, str(folds), *filter(None, [vectors])])
        check_same_kind(output, looks_like_run)
    short_flags = {"mu": mu, "lambda": lambda_, "background": background}
    short_sweeps = [f"{name}={values}" for name, values in short_flags.items() if values]
    grid = written_grid([*sweep, *short_sweeps])
    result = cross_validation.tune(
        Index.open(directory),
        topic_options.for_split(topics, judgements.split).read(topics, encoding),
        judgements.read(qrels, encoding),
        model,
        grid,
        measure=measure,
        folds=folds,
        seed=seed,
        k=k,
        relevance_level=judgements.relevance_level,
        exclude_own_id=exclude_own_id,
        vectors=vectors,
        operators=operators,
        by_document=by_document,
        threads=threads,
        topic_ids=topic_options.topic_ids,
    )
    try:
        if as_json:
            print_json(result.to_dict())
        else:
            _print_tuning(result, style)
    finally:
        # The files are still wanted if the figures' reader has left, as `head` does.
        if output:
            result.run.write(output, tag="held-out")
            notices.info("wrote the held-out run to %s", output)
        if plot:
            plots.save(result.plot(), plot)


def _print_tuning(result: "Tuning", style: TableFormat) -> None:
    print_figures(result.sweep_table(), style)
    if style == "csv":
        # A CSV file can hold only one table, and no text.
        notices.info("\n".join(result.summary()))
        return
    print()
    print_figures(result.fold_table(), style)
    print()
    for line in result.summary():
        print(_BEFORE_SUMMARY.get(style, "") + line)
