"""What a client may put in an address: a class for each kind of request, with its limits."""

from typing import Annotated, Self
from urllib.parse import parse_qsl

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ir_lm.errors import InputError, ParameterError
from ir_lm.options import Spelling
from ir_lm.ranking.query.conditions import parse_conditions
from ir_lm.ranking.query.queries import check_length
from ir_lm.ranking.searcher import Options
from ir_lm.ranking.spelling import as_pipeline
from ir_lm.ranking.stages.feedback import marking
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.metadata import METADATA
from ir_lm.web.rankings import requested_pipeline

MAX_K = 1000
MAX_CHARACTERS = 50_000
MAX_STAGED_CHARACTERS = 2000
"""Stages and operators read every posting of every word, where a plain search skips most."""
MAX_RANKING_CHARACTERS = 1000
"""Enough for any ranking as it is printed, with all its parameters."""
MAX_MARKED = 50
MAX_CONDITIONS = 10
MAX_LISTED = 100

_REPEATABLE = ("where", "relevant", "like")

# A search within all of these is answered on the event loop. Higher limits would save more
# searches the cost of a thread, and let each keep other clients waiting for longer.
_QUICK_CHARACTERS = 200
_QUICK_K = 20
_QUICK_WORDS_SHOWN = 10_000

DocumentId = Annotated[str, Field(description="A document's id.")]


class ApiRequest(BaseModel):
    """What follows the question mark in an address. This class itself takes nothing."""

    model_config = ConfigDict(extra="forbid")

    @classmethod
    def read(cls, query_string: bytes) -> Self:
        """The request that the bytes spell. Its first mistake is raised as one short message."""
        values = _decode(query_string)
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problem = error.errors()[0]
            name = str(problem["loc"][0])
            if problem["type"] == "extra_forbidden":
                raise ParameterError.unknown("name", name, cls.model_fields or ["none"]) from None
            raise ParameterError(f"{name}: {problem['msg']}") from None

    @classmethod
    def openapi_parameters(cls) -> list[dict[str, object]]:
        """The fields, as OpenAPI describes the parameters of a route."""
        schema = cls.model_json_schema()
        required = schema.get("required", ())
        return [
            {"name": name, "in": "query", "required": name in required, "schema": described}
            for name, described in schema["properties"].items()
        ]

    def is_quick(self, snapshot: Snapshot) -> bool:
        """Whether answering should cost about as little as handing the work to a thread would."""
        return False


class ModelRequest(ApiRequest):
    """A request with a ranking. Any name that is no field is a parameter, such as `mu`."""

    model_config = ConfigDict(extra="allow")

    model: str = Field(
        "auto",
        max_length=MAX_RANKING_CHARACTERS,
        description="As in `dirichlet` or `jm:lambda=0.3+rm3:terms=10`.",
    )
    preset: str | None = Field(None, max_length=200, description="Adds a preset's stages.")

    def pipeline(self) -> Pipeline:
        """The model and stages, with the parameters that the request gives them."""
        settings = [f"{name}={value}" for name, value in (self.model_extra or {}).items()]
        return requested_pipeline(self.model, self.preset, *settings)


class QueryRequest(ModelRequest):
    """A request with a query to rank by."""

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

    def ranking(self) -> Pipeline:
        """The pipeline, with feedback from any marked documents."""
        pipeline = self.pipeline()
        if self.relevant or self.like:
            pipeline = as_pipeline(marking(pipeline, self.relevant, self.like))
        if pipeline.stages or self.operators:
            check_length(len(self.q), MAX_STAGED_CHARACTERS, "characters with stages or operators")
        return pipeline

    def options(self, snapshot: Snapshot) -> Options:
        """The keywords for `Index.search` and `Index.explain`."""
        if self.where:
            _check_metadata_keys(self.where, snapshot)
        return {"operators": self.operators, "where": self.where}


class SearchRequest(QueryRequest):
    """For `/api/search` and `/api/results`."""

    k: int = Field(10, ge=1, le=MAX_K, description="How many results.")

    def is_quick(self, snapshot: Snapshot) -> bool:
        """Whether it is a short, plain search for a few short documents."""
        return (
            len(self.q) <= _QUICK_CHARACTERS
            and self.k <= _QUICK_K
            and self.k * snapshot.statistics.average_length <= _QUICK_WORDS_SHOWN
            and not (self.operators or self.where or self.relevant or self.like)
            and not self.pipeline().stages
        )


class ExplainRequest(QueryRequest):
    """For `/api/explain`."""

    id: DocumentId


class LanguageModelRequest(ModelRequest):
    """For `/api/language-model`."""

    id: DocumentId
    n: int = Field(10, ge=1, le=MAX_LISTED, description="How many terms.")


class DocumentRequest(ApiRequest):
    """For `/api/document`."""

    id: DocumentId


class SuggestRequest(ApiRequest):
    """For `/api/suggest`."""

    q: str = Field(description="What has been typed so far.")
    n: int = Field(8, ge=1, le=MAX_LISTED, description="How many suggestions.")


def request_spelling(owner_spelling: Spelling) -> Spelling:
    """A spelling for messages that writes a client's options as in an address: `operators=true`.

    Any other option, such as the one that made the index minimal, is for whoever runs the server
    to change. So it is written as that person would, with `owner_spelling`.
    """

    def as_parameter(name: str, value: object) -> str:
        if name not in SearchRequest.model_fields:
            return owner_spelling(name, value)
        if value is ...:
            return f"{name}="
        if isinstance(value, bool):
            return f"{name}={str(value).lower()}"
        return f"{name}={value}"

    return as_parameter


def _decode(query_string: bytes) -> dict[str, str | list[str]]:
    """Each name with its value, or with a list of them if it may be repeated."""
    try:
        pairs = parse_qsl(query_string.decode(), keep_blank_values=True, errors="strict")
    except UnicodeDecodeError:
        raise InputError("the address is not in UTF-8") from None
    values: dict[str, str] = {}
    lists: dict[str, list[str]] = {}
    for name, value in pairs:
        if name in _REPEATABLE:
            lists.setdefault(name, []).append(value)
        elif name in values and values[name] != value:
            raise ParameterError(f"{name} is given twice")
        else:
            values[name] = value
    return {**values, **lists}


def _check_metadata_keys(where: list[str], snapshot: Snapshot) -> None:
    """Refuse an unknown key. The library only logs one, which a client would never see."""
    for condition in parse_conditions(where):
        snapshot.require(METADATA, "filtering by metadata")
        if not condition.among(snapshot.metadata_keys).has_key_in(snapshot.metadata_keys):
            known = snapshot.metadata_keys[:MAX_LISTED] or ["none"]
            raise ParameterError.unknown("metadata key", condition.key, known)
