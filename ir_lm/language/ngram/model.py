"""The n-gram model that users hold."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from ir_lm import progress
from ir_lm.analysis.languages import language_code
from ir_lm.arrays import Float64Array, GenericArray, Int32Array, Int64Array, frozen
from ir_lm.errors import ParameterError, notices
from ir_lm.formats.io.sources import PathLike
from ir_lm.formats.language.arpa import arpa_text
from ir_lm.language.model import LanguageModel, Prediction, TextScores
from ir_lm.language.model_file import ModelContents, prefixed
from ir_lm.language.ngram.arpa import read_trie, sections_of
from ir_lm.language.ngram.classes import ClassModel, learn_class_models
from ir_lm.language.ngram.counts import count_ngrams
from ir_lm.language.ngram.estimators import estimate, make_estimator
from ir_lm.language.ngram.token_scores import score_tokens
from ir_lm.language.ngram.trie import MAX_ORDER, ROOT, Trie, children, followers_of, order_of
from ir_lm.language.ngram.word_scores import WordScore, list_word_scores, longest_ngrams
from ir_lm.language.selection import draw, largest
from ir_lm.language.suffix.array import SuffixArray, build_suffix_array
from ir_lm.language.suffix.index import SuffixIndex
from ir_lm.language.text.inputs import TextOrPath, Texts, one_phrase, one_text
from ir_lm.language.text.sentences import Splitter
from ir_lm.language.text.tokens import END, MARKERS, START, UNKNOWN
from ir_lm.language.text.vocabulary import ModelVocabulary, WordList, training_text
from ir_lm.options import option
from ir_lm.parameters import checked
from ir_lm.records import Text
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.strings import Lookup, Strings

MAX_SAMPLED_WORDS = 1000

_MOST_REJECTIONS = 50
"""After so many unigram draws have failed, a pass over the vocabulary is the quicker way."""

_ONE_TEXT_STARTS = frozen(np.zeros(1, np.int64))


@dataclass(frozen=True, eq=False, repr=False)
class NgramModel(LanguageModel):
    """A model that predicts each word, and each sentence's end, from the few words before it.

    Make one with `train`, or open one with `load_model`.

    Examples
    --------
    >>> from ir_lm import NgramModel
    >>> model = NgramModel.train(["the cat sat", "the dog sat down"], order=2, smoothing="ml")
    >>> round(model.prob("cat", "the"), 2)
    0.5
    >>> round(model.logprob("the cat sat"), 3)
    -1.386
    """

    kind: ClassVar[str] = "ngram"
    vocabulary: ModelVocabulary
    trie: Trie
    smoothing: str
    suffix_index: SuffixIndex | None = None
    """The training text, which a minimal model and one from an ARPA file lack."""
    class_models: Sequence[ClassModel] = ()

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
        vocabulary: WordList | None = None,
        min_count: int = 1,
        minimal: bool = False,
    ) -> Self:
        """Estimate a model from a corpus.

        Parameters
        ----------
        texts
            Strings, lists of words, or the `Path` of a text file, a collection or an index.
        order
            The length of the longest n-grams, so that a word depends on `order` − 1 before it.
        smoothing
            `kneser-ney`, `witten-bell`, `jm`, `additive` or `ml`.
        pretokenized
            Whether each line is a sentence that needs only to be split on white space.
        language
            The text's language. Turkish has its own case folding.
        alpha
            What `additive` adds to each count. By default, 1.
        lambda_
            The weight that `jm` gives to the shorter context. By default, 0.7.
        vocabulary
            The model's words, or the `Path` of a file with one on each line. Any other is `<unk>`.
        min_count
            In place of a vocabulary, how often a word must occur so as not to be `<unk>`.
        minimal
            Whether to leave out the training text and the word classes. The model then scores the
            same, but cannot count phrases, and orders words by its n-grams alone.

        Returns
        -------
        NgramModel
            The model.
        """
        order = checked("the order", order, 1, MAX_ORDER, whole=True)
        estimator = make_estimator(smoothing, alpha=alpha, lambda_=lambda_)
        splitter = Splitter(pretokenized, language_code(language))
        words, tokens = training_text(texts, splitter, vocabulary, min_count)
        with ThreadPoolExecutor(1) as pool, progress.task("Estimating", total=3) as advance:
            # The classes need only the tokens, so they are learnt on another core meanwhile.
            classes = None if minimal else pool.submit(learn_class_models, tokens, len(words))
            suffixes = build_suffix_array(tokens, len(words))
            advance(1)
            trie, levels = count_ngrams(tokens, suffixes.positions, len(words), order)
            advance(1)
            trie, fallback_lengths = estimate(trie, levels, estimator)
        if fallback_lengths:
            notices.warning(
                "the text is too small or too regular to estimate Kneser-Ney discounts for "
                "n-grams of length %s; using 0.5, 1 and 1.5",
                ", ".join(map(str, fallback_lengths)),
            )
        if classes is None:
            return cls(words, trie, estimator.name)
        return cls(words, trie, estimator.name, SuffixIndex(words, suffixes), classes.result())

    def __repr__(self) -> str:
        return f"{type(self).__name__}(order={self.order}, smoothing={self.smoothing!r})"

    @property
    def pretokenized(self) -> bool:
        """Whether the model takes each line as a sentence, and splits it on white space only."""
        return self.vocabulary.splitter.pretokenized

    @property
    def order(self) -> int:
        """The length of the longest n-grams."""
        return order_of(self.trie)

    @property
    def ngram_counts(self) -> list[int]:
        """How many n-grams there are of each length from 1 up."""
        counts: list[int] = np.diff(self.trie.level_starts[1:]).tolist()
        return counts

    @property
    def corpus(self) -> SuffixIndex:
        """The suffix index of the training text, which counts phrases of any length."""
        if self.suffix_index is None:
            raise ParameterError(
                "this model lacks its training text, as one from an ARPA file does; "
                f"train one without {option('minimal', True)}"
            )
        return self.suffix_index

    def describe(self) -> dict[str, object]:
        """Say what the model is.

        Returns
        -------
        dict
            Its `kind`, `order`, `smoothing`, `pretokenized`, `vocabulary` and `ngrams`, and the
            `sentences` and `words` of its training text if it has that.
        """
        facts: dict[str, object] = {
            "kind": self.kind,
            "order": self.order,
            "smoothing": self.smoothing,
            "pretokenized": self.pretokenized,
            "vocabulary": len(self.vocabulary) - len(MARKERS),
            "ngrams": self.ngram_counts,
        }
        if self.suffix_index:
            sentences = self.suffix_index.sentences
            facts["sentences"] = sentences
            facts["words"] = len(self.suffix_index.suffixes.tokens) - 2 * sentences
        return facts

    def prob(self, word: str, context: TextOrPath = "") -> float:
        """Give the probability of one word in its context.

        Parameters
        ----------
        word
            The word, or `</s>` for the sentence's end.
        context
            The words of the sentence before it.

        Returns
        -------
        float
            p(word | context).
        """
        numbers = np.maximum(self.vocabulary.numbers(word), UNKNOWN)
        if len(numbers) != 1:
            raise ParameterError(f"{word!r} is not one word; use logprob for a text")
        history = self.vocabulary.history(one_phrase(context))
        if numbers[0] == START:
            return 0.0
        tokens = frozen(np.append(history, numbers).astype(np.int32))
        return float(np.exp(self._token_scores(tokens)[-1]))

    def word_scores(
        self, text: TextOrPath, *, start: bool = True, end: bool = True
    ) -> list[WordScore]:
        """Score each word of a text.

        Parameters
        ----------
        text, start, end
            As for `logprob`, which is the sum of these scores.

        Returns
        -------
        list of WordScore
            For each word and each sentence's end: the `word`, its `logprob`, the `length` of the
            n-gram that was used, and whether it is `unknown`.

        Examples
        --------
        >>> from ir_lm import NgramModel
        >>> model = NgramModel.train(["the cat sat"], order=3, smoothing="witten-bell")
        >>> [(score.word, score.length) for score in model.word_scores("the cat ran")]
        [('the', 2), ('cat', 3), ('ran', 1), ('</s>', 1)]
        """
        text = one_text(text, pretokenized=self.pretokenized)
        tokens = self.vocabulary.encode([text]).tokens
        tokens = tokens[0 if start else 1 : None if end else -1]
        words = self.vocabulary.splitter.words(text)
        logprobs = self._token_scores(tokens)
        return list_word_scores(words, tokens, logprobs, self._ngram_lengths(tokens))

    # Scoring and predicting.

    def _token_scores(self, tokens: Int32Array) -> Float64Array:
        """The log probability of each token given those before it."""
        return score_tokens(self.trie, tokens)

    def _ngram_lengths(self, tokens: Int32Array) -> Int64Array:
        """The length of the longest n-gram that the model has for each token."""
        return longest_ngrams(self.trie, tokens)

    def _score(self, texts: list[Text]) -> TextScores:
        return self._score_fragments(texts, start=True, end=True)

    def _score_fragments(self, texts: list[Text], start: bool, end: bool) -> TextScores:
        tokens, tallies = self.vocabulary.encode(texts)
        sizes, sentences, unknown = tallies.T
        text_stops = np.cumsum(sizes)
        text_starts = text_stops - sizes
        if start:
            scores = self._token_scores(tokens)
        else:
            scores = np.zeros(len(tokens))
            for marker, stop in zip(text_starts.tolist(), text_stops.tolist(), strict=True):
                scores[marker + 1 : stop] = self._token_scores(tokens[marker + 1 : stop])
        # Both markers of a sentence are among its tokens, and only its end is predicted.
        predicted = sizes - sentences
        if not end:
            scores[text_stops - 1] = 0.0
            predicted -= 1
        logprob = np.add.reduceat(scores, text_starts)

        unknown_at = np.flatnonzero(tokens == UNKNOWN)
        scores[unknown_at] = 0.0
        scored_as_unknown = np.diff(unknown_at.searchsorted(text_stops), prepend=0)
        return TextScores(
            logprob=logprob,
            words=sizes - 2 * sentences,
            unknown=unknown,
            predicted=predicted,
            known_logprob=np.add.reduceat(scores, text_starts),
            known_predicted=predicted - scored_as_unknown,
        )

    def _logprob(self, text: Text) -> float:
        # For one sentence, the counts of `_score` would take as long as its score. `sum` would
        # round differently from `reduceat`, and so disagree with `logprobs`.
        tokens = self.vocabulary.encode([text]).tokens
        return float(np.add.reduceat(self._token_scores(tokens), _ONE_TEXT_STARTS)[0])

    def _predict(self, context: Text, n: int) -> list[Prediction]:
        probabilities = self._distribution(self.vocabulary.history(context))
        best = largest(probabilities, n)
        return list(map(Prediction, self.vocabulary.spell(best), probabilities[best].tolist()))

    def _distribution(self, history: Int32Array) -> Float64Array:
        """The probability of every word after a history."""
        followers = followers_of(self.trie, history)
        probabilities = self._unigrams * followers.backoff
        probabilities[followers.words] = followers.probabilities
        return probabilities

    @cached_property
    def _unigrams(self) -> Float64Array:
        logprobs = self.trie.logprob[children(self.trie, ROOT)]
        probabilities: Float64Array = np.exp(logprobs, dtype=np.float64)
        probabilities[START] = 0.0
        return probabilities

    # Sampling.

    def _sample(self, n: int, random: np.random.Generator) -> list[str]:
        return self._continuations("", n, random)

    def _continuations(self, prefix: Text, n: int, random: np.random.Generator) -> list[str]:
        history = self.vocabulary.history(prefix)
        # The prefix's last sentence is spelt from the text, since a word of it may be unknown.
        words = self.vocabulary.splitter.words(prefix)
        opening = words[len(words) - len(history) + 1 :]
        rests = (self.vocabulary.spell(self._draw_rest(history, random)) for _ in range(n))
        return [" ".join([*opening, *rest]) for rest in rests]

    def _draw_rest(self, history: Int32Array, random: np.random.Generator) -> Int32Array:
        """The words that finish a sentence at random, without its end marker."""
        tokens = np.append(history, np.zeros(MAX_SAMPLED_WORDS, np.int32))
        for position in range(len(history), len(tokens)):
            tokens[position] = self._draw_word(tokens[:position], random)
            if tokens[position] == END:
                return tokens[len(history) : position]
        notices.warning("a sample was cut at %d words", MAX_SAMPLED_WORDS)
        return tokens[len(history) :]

    def _draw_word(self, history: Int32Array, random: np.random.Generator) -> int:
        """A random next word, nearly always found without a pass over the whole vocabulary."""
        followers = followers_of(self.trie, history)
        running_sums = self._unigram_running_sums
        total = running_sums[-1]

        # First choose among the followers, with one more choice that stands for all other words.
        others = followers.backoff * max(total - self._unigrams[followers.words].sum(), 0.0)
        choice = draw(np.append(followers.probabilities, others), random, 1)[0]
        if choice < len(followers.words):
            return int(followers.words[choice])

        # The others are in proportion to their unigram probabilities, so draw until one turns up.
        for _ in range(_MOST_REJECTIONS):
            word = int(running_sums.searchsorted(random.random() * total, side="right"))
            if word not in followers.words:
                return word
        weights = self._unigrams.copy()
        weights[followers.words] = 0.0
        return int(draw(weights, random, 1)[0])

    @cached_property
    def _unigram_running_sums(self) -> Float64Array:
        return np.cumsum(self._unigrams)

    # Files.

    @classmethod
    def from_arpa(cls, path: PathLike) -> Self:
        """The model in an ARPA file, for `load_model`. Its text is taken as pretokenized."""
        words, trie = read_trie(path)
        vocabulary = ModelVocabulary(Lookup.of(Strings.of(words)), Splitter(pretokenized=True))
        return cls(vocabulary, trie, "arpa")

    def _arpa_text(self) -> Iterable[str]:
        words = self.vocabulary.lookup.strings.tolist()
        return arpa_text(words, self.ngram_counts, sections_of(self.trie))

    def _contents(self) -> ModelContents:
        arrays: dict[str, GenericArray] = {}
        arrays.update(self.vocabulary.lookup.arrays("words"))
        arrays.update(prefixed("trie", self.trie._asdict()))
        if self.suffix_index:
            arrays.update(prefixed("suffixes", self.suffix_index.suffixes._asdict()))
        for number, class_model in enumerate(self.class_models):
            arrays[f"classes{number}"] = class_model.class_of
            arrays.update(prefixed(f"classes{number}", class_model.trie._asdict()))
        settings = {
            "model": self.kind,
            "smoothing": self.smoothing,
            "splitter": asdict(self.vocabulary.splitter),
            "class_weights": [class_model.weight for class_model in self.class_models],
        }
        return ModelContents(arrays, settings)

    @classmethod
    def restore(cls, file: ArrayFile) -> Self:
        """The model in an opened file, for `load_model`."""
        settings = file.settings
        vocabulary = ModelVocabulary(Lookup.stored(file, "words"), Splitter(**settings["splitter"]))
        suffix_index = None
        if "suffixes.tokens" in file:
            suffixes = SuffixArray._make(file[f"suffixes.{name}"] for name in SuffixArray._fields)
            suffix_index = SuffixIndex(vocabulary, suffixes)
        class_models = [
            ClassModel(
                file.read(f"classes{number}", np.int32),
                _stored_trie(file, f"classes{number}"),
                weight,
            )
            for number, weight in enumerate(settings["class_weights"])
        ]
        trie = _stored_trie(file, "trie")
        return cls(vocabulary, trie, settings["smoothing"], suffix_index, class_models)


def _stored_trie(file: ArrayFile, prefix: str) -> Trie:
    return Trie._make(file[f"{prefix}.{name}"] for name in Trie._fields)
