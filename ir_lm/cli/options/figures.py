"""The options and printing that the commands which show figures share."""

from typing import Annotated

from cyclopts import Parameter

from ir_lm.evaluation.tables import Table, TableFormat

MeasuresOption = Annotated[
    list[str] | None,
    Parameter(
        name=["--measure", "-m"],
        help="A measure, such as AP, nDCG@10, P@5 or R@100, or by trec_eval's name, such as map or"
        " P_10. Repeat it for more.",
    ),
]
FormatOption = Annotated[TableFormat, Parameter(name="--table", help="How to write tables.")]


def print_figures(table: Table, style: TableFormat = "text") -> None:
    print(getattr(table, f"to_{style}")(), end="")
