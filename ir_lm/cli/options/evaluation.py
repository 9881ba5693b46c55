"""The flags that say how runs are judged, and how their figures are printed."""

from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Group, Parameter

from ir_lm.cli.options.arguments import is_dataset, load_dataset
from ir_lm.errors import ParameterError
from ir_lm.evaluation.tables import TableFormat

MeasuresOption = Annotated[
    list[str] | None,
    Parameter(
        name=["--measure", "-m"],
        help="A measure, such as AP, nDCG@10, P@5 or R@100, or by trec_eval's name, such as map or"
        " P_10. Repeat it for more.",
    ),
]
TableOption = Annotated[TableFormat, Parameter(name="--table", help="How to write tables.")]


@Parameter(name="*", group=Group("Judgements"))
@dataclass(frozen=True, kw_only=True)
class JudgementOptions:
    """How relevance judgements are read."""

    relevance_level: Annotated[int, Parameter(alias="-l")] = 1
    """The lowest grade that counts as relevant."""

    split: str | None = None
    """Which judgements of a BEIR folder to use; test by default."""

    grades: Literal["auto", "given", "cranfield"] = "auto"
    """Keep the grades as given, or read them as Cranfield's codes, where 1 is the best. With auto,
    only Cranfield's own file is read so."""

    def read(self, source: str, encoding: str) -> dict[str, dict[str, int]]:
        """For each query, the grade of each judged document, from a file or a data set."""
        from ir_lm.formats.judgements.qrels import read_qrels

        if not is_dataset(source):
            return read_qrels(source, split=self.split, grades=self.grades, encoding=encoding)
        if self.split or self.grades == "cranfield":
            raise ParameterError(f"--split and --grades are for files, not for {source}")
        return load_dataset(source).qrels()
