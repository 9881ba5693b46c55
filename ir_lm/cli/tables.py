"""The options and printing that the commands which show figures share."""

from typing import Annotated

from cyclopts import Parameter

from ir_lm.cli.output import print_table, printable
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
JsonOption = Annotated[bool, Parameter(name="--json", help="Print JSON.")]


def show(table: Table, style: TableFormat = "text") -> None:
    if style != "text":
        writers = {"markdown": table.to_markdown, "csv": table.to_csv, "latex": table.to_latex}
        print(writers[style](), end="")
        return
    header, *rows = table.text_rows()
    print_table(header, rows)
    if table.note:
        print(printable(table.note))
