"""What a client may put in an address: a class for each kind of request, with its limits."""

from typing import Annotated, ClassVar, Literal, NamedTuple, Self
from urllib.parse import parse_qsl

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic_core import PydanticCustomError

from ir_lm.errors import InputError, ParameterError
from ir_lm.options import Spelling
from ir_lm.ranking.box.synonyms import SynonymList
from ir_lm.ranking.box.syntax import may_have_operators
from ir_lm.ranking.clarity import CLARITY_DOCUMENTS
from ir_lm.ranking.matches.ranks import MAX_SORT_KEYS
from ir_lm.ranking.query.conditions import parse_conditions
from ir_lm.ranking.query.queries import check_length
from ir_lm.ranking.searcher import Options
from ir_lm.ranking.spelling import Ranking, as_pipeline
from ir_lm.ranking.stages.feedback import marking
from ir_lm.ranking.stages.pipeline import Pipeline
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.web.keys import check_key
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
MAX_OFFSET = 100_000
MAX_FACETS = 10
MAX_FACET_VALUES = 1000

_REPEATABLE = ("where", "sort", "facet", "relevant", "like")

# A search within all of these is answered on the event loop. Higher limits would save more
# searches the cost of a thread, and let each keep other clients waiting for longer.
_QUICK_CHARACTERS = 200
_QUICK_K = 20
_QUICK_WORDS_SHOWN = 10_000

ByDocument = Annotated[
    bool, Field(description="On an index of passages, deal in whole documents and their ids.")
]
DocumentId = Annotated[str, Field(description="A document's id.")]


class ServerDefaults(NamedTuple):
    """What the owner of a server has chosen for its searches."""

    synonyms: SynonymList | None = None
    preset: str | None = None
    """For a request that names neither a model nor a preset."""


class ApiRequest(BaseModel):
    """What follows the question mark in an address. This class itself takes nothing."""

    model_config = ConfigDict(extra="forbid")

    server: ClassVar[ServerDefaults] = ServerDefaults()

    @classmethod
    def on_server(cls, server: ServerDefaults) -> type[Self]:
        """A subclass for one server. To tell each request instead would slow every search."""
        return type(cls.__name__, (cls,), {"server": server, "__module__": __name__})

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
            if problem["type"] == "too_long":
                most = problem["ctx"]["max_length"]
                raise ParameterError(f"{name} may be given at most {most} times") from None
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
        preset = self.preset
        if self.server.preset and not self.model_fields_set & {"model", "preset"}:
            preset = self.server.preset
        return requested_pipeline(self.model, preset, *settings)


class QueryRequest(ModelRequest):
    """A request with a query to rank by."""

    q: str = Field(max_length=MAX_CHARACTERS, description="The query.")
    operators: bool | Literal["lenient"] = Field(
        False, description="`true` reads the query language, and `lenient` a search box's syntax."
    )
    where: list[str] = Field(
        default_factory=list,
        max_length=MAX_CONDITIONS,
        description="Conditions, as in `year>=2000`, `section!=games` or `name^=lib`.",
    )
    match: Literal["any", "all"] = Field("any", description="Which words a result must have.")
    by_document: ByDocument = False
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
    vector: str | None = Field(
        None, description="The query's vector, as in `[0.1,0.2]`, if the index has no encoder."
    )

    @field_validator("operators", mode="wrap")
    @classmethod
    def _one_of_three(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        """Name all the choices in a refusal, where Pydantic would name only the first kind."""
        try:
            return validate(value)
        except ValidationError:
            raise PydanticCustomError("choice", "Input should be true, false or lenient") from None

    def ranking(self) -> Ranking:
        """The pipeline, with feedback from any marked documents."""
        pipeline = self.pipeline()
        if self.relevant or self.like:
            pipeline = as_pipeline(marking(pipeline, self.relevant, self.like))
        if pipeline.stages or self.operators is True:
            check_length(len(self.q), MAX_STAGED_CHARACTERS, "characters with stages or operators")
        return pipeline if pipeline.stages else pipeline.model

    def options(self, snapshot: Snapshot) -> Options:
        """The keywords for `Index.search` and `Index.explain`."""
        # A model alone, with no other option than this one, gets a search that is kept ready.
        options: Options = {"operators": self.operators or None}
        if self.where:
            for condition in parse_conditions(self.where):
                check_key(condition.key, snapshot)
            options["where"] = self.where
        # The query language has `#syn` instead.
        if self.server.synonyms and self.operators is not True:
            options["synonyms"] = self.server.synonyms
        if self.by_document:
            options["by_document"] = True
        if self.match != "any":
            options["match"] = self.match
        if self.vector is not None:
            options["vector"] = self.vector
        return options


class SearchRequest(QueryRequest):
    """For `/api/search`."""

    k: int = Field(10, ge=1, le=MAX_K, description="How many results.")
    offset: int = Field(0, ge=0, le=MAX_OFFSET, description="How many to pass over first.")
    sort: list[str] = Field(
        default_factory=list,
        max_length=MAX_SORT_KEYS,
        description="Keys to sort by, as in `year`, or `-year` for the greatest first.",
    )

    def options(self, snapshot: Snapshot) -> Options:
        """The keywords for `Index.search`, beside `offset` and `sort`."""
        for key in self.sort:
            check_key(key.strip().removeprefix("-"), snapshot)
        return super().options(snapshot)

    def is_quick(self, snapshot: Snapshot) -> bool:
        """Whether it is a short, plain search for a few short documents."""
        return (
            len(self.q) <= _QUICK_CHARACTERS
            and self.offset + self.k <= _QUICK_K
            and self.k * snapshot.statistics.average_length <= _QUICK_WORDS_SHOWN
            and not (self.operators is True or (self.operators and may_have_operators(self.q)))
            and not (self.server.synonyms or self.where or self.relevant or self.like)
            and not (self.by_document and snapshot.has_passages)
            and not (self.sort or self.match == "all" or self.pipeline().stages)
        )


class ResultsRequest(SearchRequest):
    """For `/api/results`."""

    total: bool = Field(False, description="Count all the documents that match.")
    correction: bool = Field(False, description="Offer the query with misspelt words mended.")
    facet: list[str] = Field(
        default_factory=list,
        max_length=MAX_FACETS,
        description="Keys by whose values to count them. With an empty `q`, all documents match.",
    )
    facet_values: int = Field(
        20, ge=1, le=MAX_FACET_VALUES, description="How many values of each key, commonest first."
    )

    def options(self, snapshot: Snapshot) -> Options:
        """The keywords for `Index.search`, beside `offset` and `sort`."""
        options = super().options(snapshot)
        for key in self.facet:
            check_key(key, snapshot)
        if self.facet:
            # Any `where`, even an empty one, lets an empty query browse.
            options["where"] = self.where
        return options

    def is_quick(self, snapshot: Snapshot) -> bool:
        """Whether it is a quick search, with nothing to count or correct."""
        return not (self.total or self.facet or self.correction) and super().is_quick(snapshot)


class ExplainRequest(QueryRequest):
    """For `/api/explain` and `/api/highlight`."""

    id: DocumentId


class ClarityRequest(QueryRequest):
    """For `/api/clarity`."""

    documents: int = Field(
        CLARITY_DOCUMENTS, ge=1, le=MAX_K, description="How many results make the query's model."
    )


class LanguageModelRequest(ModelRequest):
    """For `/api/language-model`."""

    id: DocumentId
    n: int = Field(10, ge=1, le=MAX_LISTED, description="How many terms.")


class DocumentRequest(ApiRequest):
    """For `/api/document`."""

    id: DocumentId
    by_document: ByDocument = False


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
