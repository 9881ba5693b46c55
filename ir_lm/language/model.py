"""What every language model can do."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from ir_lm.arrays import Float64Array, Int64Array
from ir_lm.errors import InputError, ParameterError
from ir_lm.formats.io.output import replacing
from ir_lm.formats.io.sources import PathLike
from ir_lm.language.model_file import (
    ModelContents,
    check_destination,
    encode_model,
    is_arpa_destination,
)
from ir_lm.language.text.inputs import TextOrPath, Texts, in_batches, one_phrase, one_text
from ir_lm.parameters import checked
from ir_lm.records import Text

MAX_SAMPLES = 10_000_000

_LARGEST_EXPONENT = 700
"""A little above this, `math.exp` overflows."""


class TextScores(NamedTuple):
    """What a model makes of some texts. Each array has one entry for each text."""

    logprob: Float64Array
    """The natural logarithm of the text's probability."""
    words: Int64Array
    """How many words it has."""
    unknown: Int64Array
    """How many of the words are outside the model's vocabulary."""
    predicted: Int64Array
    """How many events `logprob` covers: the words scored, and sentence ends if there are any."""
    known_logprob: Float64Array
    """`logprob` without the words that were scored as `<unk>`."""
    known_predicted: Int64Array
    """How many events that covers."""


@dataclass(frozen=True)
class Fit:
    """How well a model predicts some texts, taken together."""

    perplexity: float
    """exp(−logprob / predicted). Lower is better."""
    unknown_rate: float
    """The share of the words that are outside the model's vocabulary."""
    logprob: float
    """The natural logarithm of the probability of all the texts."""
    texts: int
    """How many of the texts have a word."""
    words: int
    """How many words they have."""
    unknown: int
    """How many of those are outside the model's vocabulary."""
    predicted: int
    """How many events `logprob` covers: the words scored, and sentence ends if there are any."""
    known_perplexity: float
    """The perplexity without the words that were scored as `<unk>`, or NaN if nothing is left."""


class Prediction(NamedTuple):
    """A word that may come next, and the probability that it does."""

    word: str
    probability: float


class LanguageModel(ABC):
    """A probability for every text. All kinds of model have these methods.

    A text is a string, or a list of words that are taken as they are. A `pathlib.Path` is read:
    as a text for each line where a method takes several, and otherwise as one text. Logarithms are
    natural.
    """

    kind: ClassVar[str]
    """The name of this kind of model, in `describe` and in a saved file."""

    @property
    def pretokenized(self) -> bool:
        """Whether the model was trained on text that has a sentence on each line."""
        return False

    @abstractmethod
    def describe(self) -> dict[str, object]:
        """Say what the model is.

        Returns
        -------
        dict
            Its `kind`, its settings and its size.
        """

    def logprob(self, text: TextOrPath, *, start: bool = True, end: bool = True) -> float:
        """Score one text.

        Parameters
        ----------
        text
            A string, a list of words, or the `Path` of a file that is taken as one text.
        start
            Whether the text opens a sentence. If not, its first word has no context. Only an
            n-gram model can leave out the start or the end.
        end
            Whether the end of its last sentence is scored.

        Returns
        -------
        float
            The natural logarithm of its probability.
        """
        text = one_text(text, pretokenized=self.pretokenized)
        if start and end:
            return self._logprob(text)
        return float(self._score_fragments([text], start, end).logprob[0])

    def logprobs(self, texts: Texts, *, start: bool = True, end: bool = True) -> Float64Array:
        """Score many texts, far faster than a loop over `logprob` does.

        Parameters
        ----------
        texts
            The texts, or the `Path` of a file with one on each line. One string is one text.
        start, end
            As for `logprob`.

        Returns
        -------
        numpy.ndarray
            The natural logarithm of each text's probability.
        """
        return self.scores(texts, start=start, end=end).logprob

    def scores(self, texts: Texts, *, start: bool = True, end: bool = True) -> TextScores:
        """Score many texts, and count their words.

        Parameters
        ----------
        texts, start, end
            As for `logprobs`.

        Returns
        -------
        TextScores
            Arrays such as `logprob`, `words` and `unknown`, with an entry for each text.
        """
        batches = [
            self._score(batch) if start and end else self._score_fragments(batch, start, end)
            for batch in in_batches(texts, pretokenized=self.pretokenized)
        ]
        if not batches:
            no_scores = np.zeros(0)
            no_counts = np.zeros(0, np.int64)
            return TextScores(no_scores, no_counts, no_counts, no_counts, no_scores, no_counts)
        columns = zip(*batches, strict=True)
        return TextScores(*map(np.concatenate, columns))

    def measure(self, texts: Texts, *, start: bool = True, end: bool = True) -> Fit:
        """Measure how well the model predicts some texts.

        Parameters
        ----------
        texts, start, end
            As for `logprobs`. Texts without a word are passed over.

        Returns
        -------
        Fit
            The perplexity with and without unknown words, their rate, and the totals.
        """
        scores = self.scores(texts, start=start, end=end)
        has_words = scores.words > 0
        totals = (column[has_words].sum().item() for column in scores)
        logprob, words, unknown, predicted, known_logprob, known_predicted = totals
        if not predicted:
            raise InputError("the text holds no word that the model can score")
        return Fit(
            perplexity=_perplexity(logprob, predicted),
            unknown_rate=unknown / words,
            logprob=logprob,
            texts=int(has_words.sum()),
            words=words,
            unknown=unknown,
            predicted=predicted,
            known_perplexity=_perplexity(known_logprob, known_predicted),
        )

    def perplexity(self, texts: Texts, *, start: bool = True, end: bool = True) -> float:
        """Measure the model's perplexity on some texts.

        Parameters
        ----------
        texts, start, end
            As for `logprobs`.

        Returns
        -------
        float
            The number of equally likely words that would be as hard to choose among, on average.
        """
        return self.measure(texts, start=start, end=end).perplexity

    def predict(self, context: TextOrPath = "", n: int = 10) -> list[Prediction]:
        """List the likeliest next words.

        Parameters
        ----------
        context
            The opening words of a sentence.
        n
            How many to list.

        Returns
        -------
        list of Prediction
            Pairs of a word and its probability, best first. `</s>` is the sentence's end.
        """
        return self._predict(one_phrase(context), checked_count(n))

    def sample(self, n: int = 1, seed: int | None = None, prefix: TextOrPath = "") -> list[str]:
        """Generate text at random, with the model's probabilities.

        Parameters
        ----------
        n
            How many sentences to generate, or how many words from a unigram model.
        seed
            The same seed gives the same text.
        prefix
            The words that open each sentence. Only an n-gram model takes any.

        Returns
        -------
        list of str
            The sentences or words.
        """
        n = checked("the number of samples", n, 0, MAX_SAMPLES, whole=True)
        if seed is not None:
            seed = checked("the seed", seed, 0, 2**64, whole=True)
        random = np.random.default_rng(seed)
        if prefix:
            return self._continuations(one_phrase(prefix), n, random)
        return self._sample(n, random)

    def save(self, path: PathLike) -> None:
        """Write the model to a file that `load_model` opens.

        Parameters
        ----------
        path
            The file. A name that ends in `.arpa` gives an ARPA file. An earlier model of that name
            is replaced, but no other file is.
        """
        check_destination(path)
        pieces: Iterable[bytes | memoryview]
        if is_arpa_destination(path):
            pieces = map(str.encode, self._arpa_text())
        else:
            pieces = encode_model(self._contents())
        with replacing(path) as stream:
            stream.writelines(pieces)

    # What each kind of model supplies. The arguments have been checked by now.

    @abstractmethod
    def _score(self, texts: list[Text]) -> TextScores:
        """The scores of one batch, which is never empty."""

    @abstractmethod
    def _predict(self, context: Text, n: int) -> list[Prediction]:
        """The `n` likeliest words after the context."""

    @abstractmethod
    def _sample(self, n: int, random: np.random.Generator) -> list[str]:
        """`n` random sentences or words."""

    @abstractmethod
    def _contents(self) -> ModelContents:
        """What to save. The kind's class method `restore` reads it back."""

    def _logprob(self, text: Text) -> float:
        """The score of one text, for which a kind may have a quicker way."""
        return float(self._score([text]).logprob[0])

    def _score_fragments(self, texts: list[Text], start: bool, end: bool) -> TextScores:
        """As `_score`, for texts that may lack the start of a sentence or its end."""
        raise ParameterError("only an n-gram model can leave out a sentence's start or end")

    def _continuations(self, prefix: Text, n: int, random: np.random.Generator) -> list[str]:
        """`n` random sentences that open with these words."""
        raise ParameterError("only an n-gram model can sample from a prefix")

    def _arpa_text(self) -> Iterable[str]:
        """The model as an ARPA file, a piece at a time."""
        raise ParameterError("an ARPA file can hold only an n-gram model of fixed order")


def _perplexity(logprob: float, predicted: int) -> float:
    if not predicted:
        return math.nan
    cross_entropy = -logprob / predicted
    return math.exp(cross_entropy) if cross_entropy < _LARGEST_EXPONENT else math.inf


def checked_count(n: int) -> int:
    """A caller's number of results, which must be whole and at least 1."""
    return int(checked("the number of results", n, 1, 10**12, whole=True))
