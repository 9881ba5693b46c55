"""A model whose context is as long as the corpus has seen.

Above the n-gram model, each longer context h is mixed in by absolute discounting (Ney, Essen and
Kneser, 1994). With h′ for the next shorter context, and N₁₊(h•) for the number of different words
that follow h,

    p(w | h) = (max(c(hw) − D, 0) + D · N₁₊(h•) · p(w | h′)) / c(h)

Nothing is stored for these contexts: they are counted in the suffix array as they are needed.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ir_lm.arrays import Float64Array, Int32Array, Int64Array, frozen
from ir_lm.errors import ParameterError
from ir_lm.jit import kernel, signed
from ir_lm.language.model import LanguageModel
from ir_lm.language.ngram.model import NgramModel
from ir_lm.language.suffix.array import SuffixArray, count_phrase, distinct_followers, narrow
from ir_lm.language.text.tokens import START
from ir_lm.options import option

DISCOUNT = 0.95
"""D. It is near 1 because most long contexts were seen once, which says little."""

_MOST_CONTEXTS = 256
"""Bounds the work for each word, where a corpus repeats one phrase over and over."""

# The columns of a table of contexts. Each is a range of the suffix array's rows, and its length.
_LOW = 0
_HIGH = 1
_LENGTH = 2


class VariableLengthModel(NgramModel):
    """An n-gram model that also uses every longer context that its training text has.

    It backs off from the longest context seen, through the shorter ones, to the n-gram model. A
    context that occurs wherever the next shorter one does says nothing new, and is passed over.
    Make one with `train`, which takes the arguments of `NgramModel.train`, or with `over`.

    Examples
    --------
    >>> from ir_lm import NgramModel, VariableLengthModel
    >>> bigrams = NgramModel.train(["the cat sat up", "the dog sat down"], 2, "jm")
    >>> longer = VariableLengthModel.over(bigrams)
    >>> longer.prob("up", "the cat sat") > bigrams.prob("up", "the cat sat")
    True
    """

    kind = "variable-length"

    def __init__(self, *parts: Any) -> None:
        super().__init__(*parts)
        if self.suffix_index is None:
            raise ParameterError(
                "longer contexts are counted in the training text, which a model from an ARPA file "
                f"lacks, and so does one trained with {option('minimal', True)}"
            )

    @classmethod
    def over(cls, model: NgramModel) -> "VariableLengthModel":
        """Add the longer contexts to an n-gram model. This takes no time and copies nothing.

        Parameters
        ----------
        model
            A trained model. A minimal one, or one from an ARPA file, lacks the text for this.

        Returns
        -------
        VariableLengthModel
            A model that backs off to the given one.
        """
        return cls(model.vocabulary, model.trie, model.smoothing, model.corpus, model.class_models)

    def _token_scores(self, tokens: Int32Array) -> Float64Array:
        scores = super()._token_scores(tokens)
        _mix_in_long_contexts(self.corpus.suffixes, self.order, tokens, scores)
        return scores

    def _ngram_lengths(self, tokens: Int32Array) -> Int64Array:
        lengths = super()._ngram_lengths(tokens)
        suffixes = self.corpus.suffixes
        numbers = tokens.astype(np.int64)
        for last in np.flatnonzero(lengths == self.order).tolist():
            # A phrase of the corpus is at most one longer than that which ends just before it.
            length = lengths[last - 1] + 1 if last else 1
            while length > self.order and not count_phrase(
                suffixes, numbers[last + 1 - length : last + 1]
            ):
                length -= 1
            lengths[last] = length
        return lengths

    def _distribution(self, history: Int32Array) -> Float64Array:
        probabilities = super()._distribution(history)
        for followers in self._followers_of_long_contexts(history):
            counts = np.bincount(followers, minlength=len(probabilities))
            distinct = int(np.count_nonzero(counts))
            probabilities = absolute_discounting(counts, len(followers), distinct, probabilities)
        return probabilities

    def _draw_word(self, history: Int32Array, random: np.random.Generator) -> int:
        # Draw an occurrence of the longest context, and keep its next word with the probability
        # (c − D) / c. What is not kept is just the share that goes to the shorter context.
        for followers in reversed(self._followers_of_long_contexts(history)):
            word = int(random.choice(followers))
            if random.random() * np.count_nonzero(followers == word) >= DISCOUNT:
                return word
        return super()._draw_word(history, random)

    def _followers_of_long_contexts(self, history: Int32Array) -> list[Int32Array]:
        """The word after each occurrence of each long context, the shortest context first."""
        suffixes = self.corpus.suffixes
        unused_scores = np.zeros(len(history))
        contexts = _mix_in_long_contexts(suffixes, self.order, frozen(history), unused_scores)
        long_contexts = contexts[contexts[:, _LENGTH] >= self.order]
        return [
            suffixes.tokens[suffixes.positions[low:high] + length]
            for low, high, length in long_contexts
        ]

    def _arpa_text(self) -> Iterable[str]:
        # The trie alone would be another model, so refuse as the other kinds do.
        return LanguageModel._arpa_text(self)


@kernel
def absolute_discounting(
    count: int | Int64Array, total: int, distinct: int, shorter: float | Float64Array
) -> Float64Array:
    """p(w | h) from c(hw), c(h), N₁₊(h•) and p(w | h′), for an array of words or for one."""
    kept = np.maximum(count - DISCOUNT, 0.0)
    mixed: Float64Array = (kept + DISCOUNT * distinct * shorter) / total
    return mixed


@kernel
def _mix_in_long_contexts(
    suffixes: SuffixArray, order: int, tokens: Int32Array, scores: Float64Array
) -> Int64Array:
    """Correct the n-gram scores of the tokens, and return the table of contexts after the last.

    The table has the ends of the text so far that the corpus has seen, shortest first, beginning
    with the empty one. Extending each by the next word gives the next table.
    """
    contexts = np.zeros((_MOST_CONTEXTS, 3), np.int64)
    extended = np.zeros((_MOST_CONTEXTS, 3), np.int64)
    size = 1
    for position, word in enumerate(tokens):
        if word == START:
            size = 1
        kept = 1
        for context in range(size):
            low = contexts[context, _LOW]
            high = contexts[context, _HIGH]
            length = contexts[context, _LENGTH]
            start, stop = narrow(suffixes, low, high, length, signed(word))
            count = stop - start
            is_long = length >= order
            if is_long:
                distinct = distinct_followers(suffixes, low, high, length)
                shorter = np.exp(scores[position])
                scores[position] = np.log(
                    absolute_discounting(count, high - low, distinct, shorter)
                )
            shorter_count = extended[kept - 1, _HIGH] - extended[kept - 1, _LOW]
            says_nothing_new = is_long and count == shorter_count
            if count > 0 and not says_nothing_new and kept < _MOST_CONTEXTS:
                extended[kept, _LOW] = start
                extended[kept, _HIGH] = stop
                extended[kept, _LENGTH] = length + 1
                kept += 1
        contexts, extended = extended, contexts
        size = kept
    return contexts[:size]
