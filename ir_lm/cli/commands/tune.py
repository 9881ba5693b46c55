"""`ir-lm tune`: a cross-validated sweep of a model's parameters."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import DEPTH, Flag, JsonOption, Repeated
from ir_lm.cli.options.figures import FormatOption, print_figures
from ir_lm.cli.options.ranking import OperatorsOption
from ir_lm.cli.options.topics import JudgementOptions, TopicOptions
from ir_lm.cli.output import print_json
from ir_lm.errors import notices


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
    folds: int = 5,
    seed: int = 0,
    k: Annotated[int, DEPTH] = 1000,
    threads: int | None = None,
    exclude_own_id: Flag = False,
    operators: OperatorsOption = None,
    plot: Path | None = None,
    as_json: JsonOption = False,
    style: FormatOption = "text",
    topic_options: TopicOptions = TopicOptions(),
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
        The model, with any parameters to hold still, as in two-stage:lambda=0.5. Unless values
        are given, its other parameters are swept over their usual ones.
    sweep
        A parameter and its values: k1=0.9,1.2 for a list, mu=10..5000:20 for 20 in a range, or
        just mu for the usual ones. Repeat it to try every combination.
    mu
        Short for --sweep mu=VALUES. A single value is held still.
    lambda_
        The same for lambda, the weight of the collection model.
    background
        The same for the collection model: cf, df or cf,df.
    measure
        The measure to maximise.
    folds
        Into how many parts the topics are split.
    seed
        Of the split.
    k
        How many results for each query.
    threads
        By default, one for each processor.
    exclude_own_id
        Leave the document with a query's own id out of its results.
    plot
        Draw the sweep in this .png, .svg or .pdf file.
    """
    from ir_lm.evaluation.experiments import cross_validation
    from ir_lm.evaluation.experiments.sweeps import written_grid
    from ir_lm.evaluation.reports import plots
    from ir_lm.index import Index

    if plot:
        plots.check_image_path(plot)
    short = {"mu": mu, "lambda": lambda_, "background": background}
    grid = written_grid([*sweep, *(f"{name}={text}" for name, text in short.items() if text)])
    result = cross_validation.tune(
        Index.open(directory),
        topic_options.read(topics),
        judgements.read(qrels, topic_options.encoding),
        model,
        grid,
        measure=measure,
        folds=folds,
        seed=seed,
        k=k,
        relevance_level=judgements.relevance_level,
        exclude_own_id=exclude_own_id,
        operators=operators,
        threads=threads,
        topic_ids=topic_options.topic_ids,
    )
    if as_json:
        print_json(result.to_dict())
    elif style == "csv":
        print_figures(result.sweep_table(), style)
        notices.info("\n".join(result.summary()))
    else:
        for table in (result.sweep_table(), result.fold_table()):
            print_figures(table, style)
            print()
        prefix = {"latex": "% ", "markdown": "- "}.get(style, "")
        print(*(prefix + line for line in result.summary()), sep="\n")
    if plot:
        plots.save(result.plot(), plot)
