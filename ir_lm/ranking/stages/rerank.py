"""The rescorers that read the stored text of the best results."""

import os
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from ir_lm.errors import ParameterError
from ir_lm.neural.rerankers import TEXT_PLACE, PairClassifier, QueryGenerator, loaded
from ir_lm.parameters import number
from ir_lm.ranking.stages.rescorer import Rescorer, Shortlist

_MOST_TOKENS = 2**20


@dataclass(frozen=True, init=False)
class Rerank(Rescorer):
    """Reorder the best results with a function of the query and their texts.

    Results below `depth` keep their order, under the reranked ones.

    Parameters
    ----------
    function
        It is called once for each query that has results, as `function(query, texts)`. The query
        is as it was typed, and each text has a document's fields, a line each. It returns a finite
        score for each text, higher being better. `search_many` calls it on several threads.
    depth
        How many results it reorders.

    Examples
    --------
    >>> from ir_lm import Dirichlet, Index, Rerank
    >>> def longest_first(query, texts):
    ...     return [len(text) for text in texts]
    >>> index = Index.build({"a": "sea", "b": "deep blue sea"})
    >>> index.search("sea", Dirichlet() >> Rerank(longest_first, depth=100))
    Hits({'b': 13.0000, 'a': 3.0000})
    """

    function: Callable[[Any, list[str]], ArrayLike]

    needs_positions: ClassVar[bool] = True

    def __init__(self, function: Callable[[Any, list[str]], ArrayLike], depth: int = 100) -> None:
        if not callable(function):
            raise ParameterError(
                f"Rerank takes a function of a query and a list of texts, not {function!r:.60}; for"
                " a model by name, use CrossEncoder or NeuralQueryLikelihood"
            )
        object.__setattr__(self, "function", function)
        object.__setattr__(self, "depth", depth)
        self.__post_init__()

    def rescore(self, shortlist: Shortlist) -> ArrayLike:
        """What the function gives."""
        return self.function(shortlist.query, shortlist.index.texts(shortlist.ids))


@dataclass(frozen=True)
class ModelReranker(Rescorer):
    """What the rerankers by a pretrained model share. The model is loaded by the first search."""

    model: str

    needs_positions: ClassVar[bool] = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (isinstance(self.model, str | os.PathLike) and self.model):
            raise ParameterError(
                f"{self.name} takes a model's name or folder, not {self.model!r:.60}; for a model"
                " that you have loaded, use Rerank"
            )
        object.__setattr__(self, "model", os.fspath(self.model))

    def rescore(self, shortlist: Shortlist) -> ArrayLike:
        """The model's scores. A query without text, as for similar documents, changes nothing."""
        query = shortlist.query
        text = (query if isinstance(query, str) else " ".join(query)).strip()
        if not text:
            return shortlist.scores
        return self._scores(text, shortlist.index.texts(shortlist.ids))

    @abstractmethod
    def _scores(self, query: str, texts: list[str]) -> ArrayLike:
        """The model's score for each text."""


@dataclass(frozen=True)
class CrossEncoder(ModelReranker):
    """Reorder the best results with a model that was trained to score a query and a text together.

    The scores are those of `predict` in Sentence Transformers. It needs the extra `neural`.

    Parameters
    ----------
    model
        Its folder, or its name on Hugging Face, such as "cross-encoder/ms-marco-MiniLM-L6-v2".
    depth
        How many results it reorders.

    Examples
    --------
    >>> from ir_lm import CrossEncoder
    >>> print(CrossEncoder("cross-encoder/ms-marco-MiniLM-L6-v2", depth=20))
    cross-encoder(depth=20, model=cross-encoder/ms-marco-MiniLM-L6-v2)
    """

    name: ClassVar[str] = "cross-encoder"

    def _scores(self, query: str, texts: list[str]) -> ArrayLike:
        return loaded(PairClassifier, self.model).scores(query, texts)


@dataclass(frozen=True)
class NeuralQueryLikelihood(ModelReranker):
    """Reorder the best results by log P(q|d) under a pretrained language model.

    The model reads a prompt with the document's text in it. The score is the sum, over the query's
    tokens, of the natural log of each one's probability. It needs the extra `neural`.

    Parameters
    ----------
    model
        Its folder, or its name on Hugging Face. It may have an encoder and a decoder, as
        "google/flan-t5-base" has, or only a decoder, as "openai-community/gpt2" has.
    prompt
        What the model reads before it writes the query, with `{text}` for the document's text.
    tokens
        The most tokens that the model reads at once. A longer text loses its end.
    depth
        How many results it reorders.

    Examples
    --------
    >>> from ir_lm import NeuralQueryLikelihood, parse_ranking
    >>> spelt = parse_ranking("neural-ql:model=google/flan-t5-base,depth=20", trusted=True)
    >>> spelt.stages == (NeuralQueryLikelihood("google/flan-t5-base", depth=20),)
    True
    """

    prompt: str = "Passage: {text}\nPlease write a question based on this passage.\nQuestion:"
    tokens: int = number(512, low=1, high=_MOST_TOKENS, whole=True)

    name: ClassVar[str] = "neural-ql"

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.prompt, str) or self.prompt.count(TEXT_PLACE) != 1:
            raise ParameterError(
                f"the prompt must have {TEXT_PLACE} once, where the document's text goes"
            )

    def _scores(self, query: str, texts: list[str]) -> ArrayLike:
        return loaded(QueryGenerator, self.model).scores(query, texts, self.prompt, self.tokens)
