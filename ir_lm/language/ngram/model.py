"""The n-gram model that users hold."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from ir_lm import progress
from ir_lm.analysis.languages import language_code
from ir_lm.arrays import Array, frozen
from ir_lm.errors import ParameterError, notices
from ir_lm.language.model import LanguageModel, Prediction, Scores, draw, largest
from ir_lm.language.ngram.classes import ClassModel, learn_classes
from ir_lm.language.ngram.counts import count_ngrams
from ir_lm.language.ngram.estimation import estimate, make_estimator
from ir_lm.language.ngram.trie import ROOT, Trie, children, followers_of, score_tokens
from ir_lm.language.suffix.index import SuffixIndex, index_suffixes
from ir_lm.language.text.inputs import TextOrPath, Texts, each_text, one_phrase
from ir_lm.language.text.sentences import Splitter
from ir_lm.language.text.tokens import END, MARKERS, START, UNKNOWN
from ir_lm.language.text.vocabulary import Vocabulary, learn
from ir_lm.parameters import checked
from ir_lm.records import Text

MAX_ORDER = 64
MAX_SAMPLED_WORDS = 1000
_MOST_REJECTIONS = 50


@dataclass(frozen=True, eq=False, repr=False)
class NgramModel(LanguageModel):
    """p(word | the `order` − 1 words before it). A text's sentence ends are predicted too."""

    kind: ClassVar[str] = "ngram"
    vocabulary: Vocabulary
    trie: Trie
    smoothing: str
    indexed: SuffixIndex | None = None
    classes: Sequence[ClassModel] = ()

    @classmethod
    def train(
        cls,
        texts: Texts,
        order: int = 5,
        smoothing: str = "kneser-ney",
        *,
        pretokenized: bool = False,
        language: str = "en",
        alpha: float | None = None,
        lambda_: float | None = None,
    ) -> Self:
        """`smoothing` is kneser-ney, jm (with `lambda_`), additive (with `alpha`) or ml."""
        order = checked("the order", order, 1, MAX_ORDER, whole=True)
        estimator = make_estimator(smoothing, alpha=alpha, lambda_=lambda_)
        texts = each_text(texts, pretokenized=pretokenized)
        vocabulary, tokens = learn(texts, Splitter(pretokenized, language_code(language)))
        with ThreadPoolExecutor(1) as pool, progress.task("Estimating", total=3) as advance:
            classes = pool.submit(learn_classes, tokens, len(vocabulary))
            suffixes = index_suffixes(tokens, len(vocabulary))
            advance(1)
            levels = count_ngrams(tokens, suffixes.positions, len(vocabulary), order)
            advance(1)
            trie, fallbacks = estimate(levels, estimator)
        if fallbacks:
            notices.warning(
                "the text is too small or too regular to estimate Kneser-Ney discounts for "
                "n-grams of length %s; using 0.5, 1 and 1.5",
                ", ".join(map(str, fallbacks)),
            )
        corpus = SuffixIndex(vocabulary, suffixes)
        return cls(vocabulary, trie, estimator.name, corpus, classes.result())

    def __repr__(self) -> str:
        return f"{type(self).__name__}(order={self.order}, smoothing={self.smoothing!r})"

    @property
    def pretokenized(self) -> bool:
        return self.vocabulary.splitter.pretokenized

    @property
    def order(self) -> int:
        return len(self.trie.level_starts) - 2

    @property
    def ngram_counts(self) -> list[int]:
        """How many n-grams there are of each length from 1 up."""
        counts: list[int] = np.diff(self.trie.level_starts[1:]).tolist()
        return counts

    @property
    def corpus(self) -> SuffixIndex:
        """The suffix index of the training text."""
        if self.indexed is None:
            raise ParameterError(
                "a model from an ARPA file lacks its training text; train one to count phrases"
            )
        return self.indexed

    def describe(self) -> dict[str, Any]:
        facts = {
            "kind": self.kind,
            "order": self.order,
            "smoothing": self.smoothing,
            "pretokenized": self.pretokenized,
            "vocabulary": len(self.vocabulary) - len(MARKERS),
            "ngrams": self.ngram_counts,
        }
        if self.indexed:
            sentences, tokens = self.indexed.sentences, len(self.indexed.suffixes.tokens)
            facts |= {"sentences": sentences, "words": tokens - 2 * sentences}
        return facts

    def prob(self, word: str, context: TextOrPath = "") -> float:
        """p(word | context), where the context opens a sentence. `</s>` is the sentence's end."""
        numbers = np.maximum(self.vocabulary.numbers(word), UNKNOWN)
        if len(numbers) != 1:
            raise ParameterError(f"{word!r} is not one word; use logprob for a text")
        history = self.vocabulary.history(one_phrase(context))
        tokens = frozen(np.append(history, numbers).astype(np.int32))
        return 0.0 if numbers[0] == START else float(np.exp(self._token_scores(tokens)[-1]))

    def _token_scores(self, tokens: Array) -> Array:
        return score_tokens(self.trie, tokens)

    def _distribution(self, history: Array) -> Array:
        words, seen, backoff = followers_of(self.trie, history)
        probabilities = self._unigrams * backoff
        probabilities[words] = seen
        return probabilities

    @cached_property
    def _unigrams(self) -> Array:
        probabilities: Array = np.exp(self.trie.logprob[children(self.trie, ROOT)], dtype=float)
        probabilities[START] = 0.0
        return probabilities

    @cached_property
    def _unigram_sums(self) -> Array:
        return np.cumsum(self._unigrams)

    def _score(self, texts: list[Text]) -> Scores:
        tokens, tallies = self.vocabulary.encode(texts)
        sizes, sentences, unknown = tallies.T
        logprob = np.add.reduceat(self._token_scores(tokens), np.cumsum(sizes) - sizes)
        return Scores(logprob, sizes - 2 * sentences, unknown, sizes - sentences)

    def _predict(self, context: Text, n: int) -> list[Prediction]:
        probabilities = self._distribution(self.vocabulary.history(context))
        best = largest(probabilities, n)
        return list(map(Prediction, self.vocabulary.spell(best), probabilities[best].tolist()))

    def _sample(self, n: int, random: np.random.Generator) -> list[str]:
        return [" ".join(self.vocabulary.spell(self._sentence(random))) for _ in range(n)]

    def _sentence(self, random: np.random.Generator) -> Array:
        tokens = np.full(MAX_SAMPLED_WORDS + 1, START, np.int32)
        for place in range(1, len(tokens)):
            tokens[place] = self._next_word(tokens[:place], random)
            if tokens[place] == END:
                return tokens[1:place]
        notices.warning("a sample was cut at %d words", MAX_SAMPLED_WORDS)
        return tokens[1:]

    def _next_word(self, history: Array, random: np.random.Generator) -> int:
        """Draws without a pass over the whole vocabulary."""
        words, seen, backoff = followers_of(self.trie, history)
        sums = self._unigram_sums
        others = backoff * max(sums[-1] - self._unigrams[words].sum(), 0.0)
        if (place := draw(np.append(seen, others), random, 1)[0]) < len(words):
            return int(words[place])
        for _ in range(_MOST_REJECTIONS):
            word = int(sums.searchsorted(random.random() * sums[-1], side="right"))
            if word not in words:
                return word
        unseen = self._unigrams.copy()
        unseen[words] = 0.0
        return int(draw(unseen, random, 1)[0])
