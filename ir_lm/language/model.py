"""What every language model can do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ir_lm.arrays import Array
from ir_lm.errors import InputError
from ir_lm.formats.io.sources import PathLike
from ir_lm.language.text.inputs import TextOrPath, Texts, each_text, one_phrase, one_text
from ir_lm.parameters import checked
from ir_lm.records import Text

MAX_SAMPLES = 10_000_000
_BATCH_CHARACTERS = 1 << 17


class Scores(NamedTuple):
    """One entry for each text."""

    logprob: Array
    words: Array
    unknown: Array
    """How many of the words are outside the model's vocabulary."""
    predicted: Array
    """How many events `logprob` covers: the words scored, and sentence ends if there are any."""


@dataclass(frozen=True)
class Fit:
    """How well a model predicts some text."""

    perplexity: float
    unknown_rate: float
    logprob: float
    texts: int
    words: int
    unknown: int
    predicted: int


class Prediction(NamedTuple):
    word: str
    probability: float


class LanguageModel(ABC):
    """A text is a string, or a list of words that are taken as they are. Logs are natural.

    A `Path` is read: as a text for each line where several are taken, and otherwise as one.
    """

    @property
    def pretokenized(self) -> bool:
        """Whether the model was trained on text that has a sentence on each line."""
        return False

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """Its kind, settings and size."""

    @abstractmethod
    def _score(self, texts: list[Text]) -> Scores: ...

    @abstractmethod
    def _sample(self, n: int, random: np.random.Generator) -> list[str]: ...

    @abstractmethod
    def _predict(self, context: Text, n: int) -> list[Prediction]: ...

    def scores(self, texts: Texts) -> Scores:
        """The log probability of each text, with its counts. One string is one text."""
        batches = [self._score(batch) for batch in in_batches(texts, self.pretokenized)]
        if not batches:
            return Scores(np.zeros(0), *np.zeros((3, 0), np.int64))
        return Scores(*map(np.concatenate, zip(*batches, strict=True)))

    def logprob(self, text: TextOrPath) -> float:
        return float(self._score([one_text(text, pretokenized=self.pretokenized)]).logprob[0])

    def logprobs(self, texts: Texts) -> Array:
        return self.scores(texts).logprob

    def measure(self, texts: Texts) -> Fit:
        """Perplexity and the unknown-word rate. Texts without a word are passed over."""
        scores = self.scores(texts)
        filled = scores.words > 0
        logprob, words, unknown, predicted = (column[filled].sum().item() for column in scores)
        if not predicted:
            raise InputError("the text holds no word that the model can score")
        mean = -logprob / predicted
        perplexity = math.exp(mean) if mean < 700 else math.inf
        lines = int(filled.sum())
        return Fit(perplexity, unknown / words, logprob, lines, words, unknown, predicted)

    def perplexity(self, texts: Texts) -> float:
        return self.measure(texts).perplexity

    def sample(self, n: int = 1, seed: int | None = None) -> list[str]:
        """`n` sentences, or `n` words from a unigram model. The same seed gives the same ones."""
        n = checked("the number of samples", n, 0, MAX_SAMPLES, whole=True)
        if seed is not None:
            seed = checked("the seed", seed, 0, 2**64, whole=True)
        return self._sample(n, np.random.default_rng(seed))

    def predict(self, context: TextOrPath = "", n: int = 10) -> list[Prediction]:
        """The likeliest next words after the opening of a sentence, best first."""
        return self._predict(one_phrase(context), checked_count(n))

    def save(self, path: PathLike) -> None:
        """Write the model for `load_model`; as an ARPA file if the name ends in `.arpa`."""
        from ir_lm.language.files import save_model

        save_model(self, path)


def in_batches(texts: Texts, pretokenized: bool = False) -> Iterator[list[Text]]:
    """Enough texts at a time to spread the cost of a call, and few enough to stay in the cache."""
    batch, size = [], 0
    for text in each_text(texts, pretokenized=pretokenized):
        batch.append(text)
        if (size := size + len(text) + 1) > _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def checked_count(n: int) -> int:
    return int(checked("the number of results", n, 1, 10**12, whole=True))


def largest(values: Array, n: int) -> Array:
    """Where the `n` largest values above 0 are, best first; ties go to the earlier."""
    floor = np.partition(values, -n)[-n] if n < len(values) else 0
    places = np.flatnonzero((values >= floor) & (values > 0))
    return places[np.argsort(-values[places], kind="stable")[:n]]


def draw(weights: Array, random: np.random.Generator, n: int) -> Array:
    """`n` places, each chosen in proportion to its weight."""
    sums = np.cumsum(weights)
    if not sums[-1] > 0:
        raise InputError("the model gives no word any probability")
    places: Array = sums.searchsorted(random.random(n) * sums[-1], side="right")
    return places
