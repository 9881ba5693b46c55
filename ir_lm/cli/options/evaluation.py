"""The flags that say how runs are judged, and how their figures are printed."""

from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from ir_lm.cli.options.arguments import Repeated
from ir_lm.evaluation.tables import TableFormat
from ir_lm.inputs.judgements import JudgementInput, RunInput

MeasuresOption = Annotated[
    list[str] | None,
    Parameter(
        name=["--measure", "-m"],
        help="A measure, such as AP, nDCG@10, P@5 or R@100, or by trec_eval's name, such as map or"
        " P_10. Repeat it for more.",
    ),
]
ByDocumentOption = Annotated[
    bool,
    Parameter(
        negative="--no-by-document",
        help="On an index of passages, rank whole documents, each by its best passage. Turn it off"
        " where the passages themselves are judged.",
    ),
]
FoldsOption = Annotated[
    int | str,
    Parameter(
        help="Into how many parts the topics are split for cross-validation, or a file of"
        " published folds: JSON with each fold's topics, or a table of topic and fold."
    ),
]
TableOption = Annotated[TableFormat, Parameter(name="--table", help="How to write tables.")]


@Parameter(name="*", group=Group("Judgements"))
@dataclass(frozen=True, kw_only=True)
class JudgementOptions(JudgementInput):
    """The flags for judgements."""

    relevance_level: Annotated[float, Parameter(alias="-l")] = 1
    qrels_columns: Repeated = ()


@Parameter(name="*", group=Group("Reading runs"))
@dataclass(frozen=True, kw_only=True)
class RunOptions(RunInput):
    """The flags for run files."""

    run_columns: Repeated = ()
    run_encoding: Repeated = ()
