"""The flags that choose a model and its parameters, and those that narrow a search."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from cyclopts import Parameter

from ir_lm.cli.options.arguments import Flag, Repeated, gather_ids
from ir_lm.errors import ParameterError

if TYPE_CHECKING:
    from ir_lm.ranking.searcher import Options
    from ir_lm.ranking.spelling import Ranking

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
    """Short flags for the commonest parameters. A ranking's own spelling can set any other."""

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

    def parameters(self) -> dict[str, object]:
        """Those that were given, under the names that models know them by."""
        given: dict[str, object] = {}
        for field in fields(ParameterOptions):
            value = getattr(self, field.name)
            if value is not None:
                # To a model, None means that it should estimate the parameter.
                given[field.name.rstrip("_")] = None if value == "auto" else value
        return given

    def ranking(self, spelt: str, preset: str | None = None) -> "Ranking":
        """The ranking that a user typed, with these parameters. It may name their own class."""
        from ir_lm.ranking.spelling import as_ranking, with_parameters

        find_classes_here()
        return with_parameters(as_ranking(spelt, preset, trusted=True), self.parameters())


@Parameter(name="*", group="Ranking")
@dataclass(frozen=True, kw_only=True)
class RankingOptions(ParameterOptions):
    """A model, the stages after it, and their parameters."""

    model: str = "auto"
    """A model, then any stages after +, each with any parameters after a colon, as in dirichlet or
    jm:lambda=0.3+rm3:terms=10. `ir-lm models` lists them all. package.module.Class is one of
    your own."""

    preset: str | None = None
    """Add a ready-made set of stages, such as best. `ir-lm models` lists them."""

    set: Repeated = ()
    """A parameter of a stage, as in rm3.terms=20. Repeat it for more."""

    def chosen(self) -> "Ranking":
        """The ranking that all these flags describe together."""
        from ir_lm.ranking.spelling import with_settings

        return with_settings(self.ranking(self.model, self.preset), self.set)


@Parameter(name="*", group="Matching")
@dataclass(frozen=True, kw_only=True)
class MatchingOptions:
    """How a query is read, and which documents it may return."""

    operators: OperatorsOption = None

    lenient: Flag = False
    """Read queries as a search box does: "a phrase", +must, -not, AND, OR, NOT, prefix* and
    field:word. Anything else is text, and nothing is an error."""

    synonyms: Path | None = None
    """A file with a group of synonyms on each line, as in: nyc, new york."""

    where: Repeated = ()
    """A condition on metadata, a field or the id, such as lang=en, 'lang!=en', 'year>=2000' or the
    prefix 'name^=lib'. All must hold, but values repeated for one key are alternatives."""

    match: Literal["any", "all"] = "any"
    """Whether a result must have any word of the query, or all of them."""

    id: Repeated = ()
    """Return only this document. Repeat it for more."""

    ids_from: Path | None = None
    """Return only the documents in this file, an id a line."""

    by_document: Flag = False
    """On an index of passages, return whole documents, each ranked by its best passage."""

    exhaustive: Flag = False
    """Score every candidate without pruning, and compute every cosine. It is slow, and the results
    differ only where a large index's scan of vectors would miss a document."""

    @property
    def files(self) -> tuple[Path | None, ...]:
        """Those that are read, which no output may replace."""
        return self.ids_from, self.synonyms

    def as_keywords(self) -> "Options":
        """For `Index.search`."""
        if self.lenient and self.operators is not None:
            raise ParameterError("--lenient is a syntax of its own; leave out --operators")
        return {
            "operators": "lenient" if self.lenient else self.operators,
            "synonyms": self.synonyms,
            "where": self.where or None,
            "match": self.match,
            "ids": gather_ids(self.id, self.ids_from) if self.id or self.ids_from else None,
            "by_document": self.by_document,
            "exhaustive": self.exhaustive,
        }


def find_classes_here() -> None:
    """Let a ranking name a class in the current folder, as a Python script there could."""
    from ir_lm.ranking.spelling import also_import_from

    also_import_from(Path.cwd())
