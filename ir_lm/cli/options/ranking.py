"""The flags that choose a model and its parameters, and those that narrow a search."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from ir_lm.cli.options.arguments import Flag, Repeated
from ir_lm.errors import ParameterError

if TYPE_CHECKING:
    from ir_lm.ranking.searcher import Options
    from ir_lm.ranking.stages.pipeline import Pipeline
    from ir_lm.smoothing import Model

OperatorsOption = Annotated[
    bool | None,
    Parameter(
        negative="--no-operators",
        show_default=False,
        help='Read "a phrase", +must, -not, field:word and Indri\'s operators in queries. With'
        " neither flag, queries are plain text, and topics written with operators are refused.",
    ),
]


@Parameter(name="*", group="Ranking")
@dataclass(frozen=True, kw_only=True)
class ParameterOptions:
    mu: float | Literal["auto"] | None = None
    """The weight of the prior: dirichlet (1000), two-stage and spud (auto, which estimates it)."""

    lambda_: Annotated[float | None, Parameter(name="--lambda")] = None
    """The weight of the collection model, as in Zhai and Lafferty, Indri and Lucene: jm (0.7)
    and two-stage (0.6)."""

    delta: float | None = None
    """What absolute takes off each count (0.7)."""

    alpha: float | None = None
    """What additive adds to each count (1)."""

    k1: Annotated[float | None, Parameter(name="--k1")] = None
    """How slowly bm25 saturates (1.2)."""

    b: Annotated[float | None, Parameter(name="--b")] = None
    """How much bm25 heeds length (0.75)."""

    background: Literal["cf", "df"] | None = None
    """p(w|C) from occurrences (cf) or from documents (df; the default of auto and spud)."""

    def parameters(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(ParameterOptions)}
        given = {name.rstrip("_"): value for name, value in values.items() if value is not None}
        return given | {"mu": None} if self.mu == "auto" else given


@Parameter(name="*", group="Ranking")
@dataclass(frozen=True, kw_only=True)
class RankingOptions(ParameterOptions):
    model: str = "auto"
    """auto, dirichlet, jm, two-stage, absolute, additive, spud, bm25, or ml to rerank. Stages
    follow with +, as in dirichlet+sdm+rm3: rm3, mixture, sdm, bigram, neighbours, fields, prior."""

    preset: str | None = None
    """best: feedback, word order and neighbours, with one setting for every collection."""

    set: Repeated = ()
    """A parameter of a stage, as in rm3.terms=20. Repeat it for more."""

    def ranker(self) -> "Model | Pipeline":
        from ir_lm.ranking.catalogue import as_pipeline, parse_settings, with_parameters

        chosen = self.parameters() | parse_settings(self.set)
        return with_parameters(as_pipeline(self.model, self.preset), chosen)


@Parameter(name="*", group="Matching")
@dataclass(frozen=True, kw_only=True)
class MatchingOptions:
    operators: OperatorsOption = None

    where: Repeated = ()
    """A condition on metadata, such as lang=en or 'year>=2000'. All must hold, but values repeated
    for one key are alternatives."""

    id: Repeated = ()
    """Return only this document. Repeat it for more."""

    ids_from: Path | None = None
    """Return only the documents in this file, an id a line."""

    exhaustive: Flag = False
    """Score every candidate without pruning. It gives the same results, slowly."""

    def as_keywords(self) -> "Options":
        return {
            "operators": self.operators,
            "where": self.where,
            "ids": gather_ids(self.id, self.ids_from) if self.id or self.ids_from else None,
            "exhaustive": self.exhaustive,
        }


def gather_ids(given: tuple[str, ...], path: Path | None) -> list[str]:
    from ir_lm.formats.io.id_lists import read_ids

    if not given and path is None:
        raise ParameterError("name at least one id, or a file of them with --ids-from")
    return [*given, *(read_ids(path) if path else ())]
