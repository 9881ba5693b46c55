"""What a client may ask for, and the limits on the work that it can cause."""

from dataclasses import Field as DeclaredParameter
from functools import lru_cache
from typing import Annotated, Any, Self
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ir_lm.errors import InputError, ParameterError
from ir_lm.ranking.catalogue import (
    RankingLike,
    as_pipeline,
    declared_parameters,
    parse_settings,
    with_parameters,
)
from ir_lm.ranking.query.conditions import parse_conditions
from ir_lm.ranking.query.queries import check_length
from ir_lm.ranking.results.hits import Hits
from ir_lm.ranking.searcher import Options
from ir_lm.ranking.stages.feedback import marking
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.storage.reader.snapshot import Snapshot

MAX_K = 1000
MAX_CHARACTERS = 50_000
MAX_STAGED_CHARACTERS = 2000
"""Stages and operators read every posting of every word, where a plain search skips most."""
MAX_STAGES = 6
MAX_MARKED = 50
MAX_CONDITIONS = 10
MAX_LISTED = 100

_TIMES_THE_GRID = 3
_REPEATABLE = ("where", "relevant", "like")
_QUICK_CHARACTERS, _QUICK_K, _QUICK_WORDS_SHOWN = 200, 20, 10_000
_QUICK_BYTES_READ = 300_000

Id = Annotated[str, Field(description="A document's id.")]


class Query(BaseModel):
    """What follows the question mark in an address."""

    model_config = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, encoded: bytes) -> Self:
        try:
            pairs = parse_qsl(encoded.decode(), keep_blank_values=True, errors="strict")
        except UnicodeDecodeError:
            raise InputError("the address is not in UTF-8") from None
        values: dict[str, Any] = {}
        for name, value in pairs:
            if name in _REPEATABLE:
                values.setdefault(name, []).append(value)
            elif values.setdefault(name, value) != value:
                raise ParameterError(f"{name} is given twice")
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise ParameterError.unknown("name", name, cls.model_fields or ["none"]) from None
            raise ParameterError(f"{name}: {problem['msg']}") from None

    @classmethod
    def openapi_parameters(cls) -> list[dict[str, Any]]:
        schema = cls.model_json_schema()
        required = schema.get("required", ())
        return [
            {"name": name, "in": "query", "required": name in required, "schema": described}
            for name, described in schema["properties"].items()
        ]

    def is_quick(self, snapshot: Snapshot) -> bool:
        """Whether answering should cost about as little as handing the work to a thread would."""
        return False


class ModelChoice(Query):
    """Any other name is a parameter of the model, such as `mu` or `rm3.terms`."""

    model_config = ConfigDict(extra="allow")

    model: str = Field("auto", max_length=200, description="As in `dirichlet` or `jm+rm3`.")
    preset: str | None = Field(None, max_length=200, description="Adds a preset's stages.")

    def pipeline(self) -> Pipeline:
        settings = (f"{name}={value}" for name, value in (self.model_extra or {}).items())
        return _pipeline(self.model, self.preset, *settings)


class RankingRequest(ModelChoice):
    q: str = Field(max_length=MAX_CHARACTERS, description="The query.")
    operators: bool = Field(False, description="Read the query language, not plain text.")
    where: list[str] = Field(
        default_factory=list,
        max_length=MAX_CONDITIONS,
        description="Conditions on metadata, as in `year>=2000`.",
    )
    relevant: list[str] = Field(
        default_factory=list,
        max_length=MAX_MARKED,
        description="Ids of documents to expand the query from.",
    )
    like: list[str] = Field(
        default_factory=list,
        max_length=MAX_MARKED,
        description="The same, leaving them out. `q` may be empty.",
    )

    def ranker(self) -> RankingLike:
        pipeline = as_pipeline(marking(self.pipeline(), self.relevant, self.like))
        if pipeline.stages or self.operators:
            check_length(len(self.q), MAX_STAGED_CHARACTERS, "characters with stages or operators")
        return pipeline

    def options(self, snapshot: Snapshot) -> Options:
        # The library only logs an unknown key, which a client would never see.
        for condition in parse_conditions(self.where) if self.where else ():
            snapshot.require_full("filtering by metadata")
            if condition.key not in snapshot.metadata_keys:
                known = snapshot.metadata_keys[:MAX_LISTED] or ["none"]
                raise ParameterError.unknown("metadata key", condition.key, known)
        return {"operators": self.operators, "where": self.where}


class SearchQuery(RankingRequest):
    k: int = Field(10, ge=1, le=MAX_K, description="How many results.")

    def is_quick(self, snapshot: Snapshot) -> bool:
        return (
            len(self.q) <= _QUICK_CHARACTERS
            and self.k <= _QUICK_K
            and self.k * snapshot.statistics.average_length <= _QUICK_WORDS_SHOWN
            and not (self.operators or self.where or self.relevant or self.like)
            and not self.pipeline().stages
        )


class ExplainQuery(RankingRequest):
    id: Id


class LanguageModelQuery(ModelChoice):
    id: Id
    n: int = Field(10, ge=1, le=MAX_LISTED, description="How many terms.")


class DocumentQuery(Query):
    id: Id


class SuggestQuery(Query):
    q: str = Field(description="What has been typed so far.")
    n: int = Field(8, ge=1, le=MAX_LISTED, description="How many suggestions.")


def are_quick_to_show(hits: Hits) -> bool:
    """Whether there is little to read, counting whatever is stored in one block with a hit."""
    snapshot = hits.prepared.snapshot
    if snapshot.minimal:
        return True
    return sum(map(snapshot.stored_bytes, hits.addresses.tolist())) <= _QUICK_BYTES_READ


def settable_parameters(ranker: RankingLike) -> dict[str, DeclaredParameter[Any]]:
    """The numbers, choices and texts. Marked documents have their own names in a request."""
    declared = declared_parameters(ranker).items()
    return {name: it for name, it in declared if it.metadata or isinstance(it.default, str)}


def allowed_range(parameter: DeclaredParameter[Any]) -> tuple[float, float]:
    """A whole number counts work, so it may go only a little past the values worth tuning."""
    low, high = parameter.metadata["range"]
    if parameter.metadata["whole"] and parameter.metadata["grid"]:
        high = min(high, _TIMES_THE_GRID * max(parameter.metadata["grid"]))
    return low, high


@lru_cache(32)
def _pipeline(model: str, preset: str | None, *settings: str) -> Pipeline:
    # A space is what an unescaped + in an address decodes to.
    plain = as_pipeline("+".join(model.replace("+", " ").split()), preset)
    if len(plain.stages) > MAX_STAGES:
        raise ParameterError(f"the server runs at most {MAX_STAGES} stages in one search")
    chosen = as_pipeline(with_parameters(plain, parse_settings(settings)))
    settable, before = settable_parameters(plain), plain.parameters
    for name, value in chosen.parameters.items():
        if value != before[name]:
            _check_setting(name, value, settable.get(name))
    return chosen


def _check_setting(name: str, value: Any, parameter: DeclaredParameter[Any] | None) -> None:
    if parameter is None:
        raise ParameterError(f"{name} cannot be set; mark documents with relevant= or like=")
    is_number = "range" in parameter.metadata and value is not None
    if is_number and value > (most := allowed_range(parameter)[1]):
        raise ParameterError(f"on the server, {name} may be at most {most:,}, not {value:,}")
