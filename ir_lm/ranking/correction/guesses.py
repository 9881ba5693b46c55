"""What one typed word may have been meant to be, whatever the words around it.

A word's *guesses* are itself, the words a slip or two away, and those that a lost space would give.
A guess's *merit* is log P(guess) less the cost of its slips.
"""

import math
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

from ir_lm.analysis import Analyzer
from ir_lm.analysis.accents import without_accents
from ir_lm.analysis.function_words import roles_in
from ir_lm.analysis.languages import ENGLISH_STEMMERS
from ir_lm.ranking.correction.lexicon import SpellingLexicon
from ir_lm.ranking.correction.slips import OMISSION
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.strings import Strings

_GUESSES = 6
"""How many other words are weighed in context, at most."""

MOST_LIFT = 7.0
"""A guess whose merit is further than this below the best is not weighed in context."""

_BENEFIT_OF_DOUBT = 3.5
"""What a word that the collection has is granted, since a false offer annoys more than none."""

_SKEW = 1.2
"""Queries keep to common words more than documents do, so probabilities are raised to this."""

_COST_OF_NEW_FORM = 4.0
"""How much less likely than its whole term a form is that no document has."""

_COST_OF_SECOND_SLIP = 3.0
"""Beside its own. So many words lie two slips away that a common one is often there by chance."""

_COST_OF_LOST_SPACE = OMISSION + 4.0
"""More than that of a lost letter, since many a right word is made of two others."""

_COST_OF_NEW_WORD = 4.0
"""With that of its letters, the cost of a word that is right although no document has it."""

# In letters. Shorter words have too many neighbours to choose among.
_SHORTEST_DOUBTED = 3
_SHORTEST_WITH_TWO_SLIPS = 6
_SHORTEST_HALF = 2

_SHARE_OF_QUERY_WORD = 1e-3
"""The least probability of a stop word or a question word, which documents have too seldom."""

_USUAL_ENDING = 0.1
"""The share of like words that must take an ending, for it to be no slip."""


class Guess(NamedTuple):
    """What some typed letters may have been meant to be."""

    merit: float
    words: tuple[str, ...]
    """Empty if it is just what was typed."""
    terms: tuple[str, ...]


class Guesser:
    """Makes guesses from the words of one snapshot."""

    def __init__(self, snapshot: Snapshot, analyzer: Analyzer) -> None:
        self._analyzer = analyzer
        self._log_tokens = math.log(snapshot.statistics.tokens)
        least_count = math.ceil(_SHARE_OF_QUERY_WORD * snapshot.statistics.tokens)
        self.lexicon = SpellingLexicon(
            snapshot, dict.fromkeys(_query_words(snapshot, analyzer), least_count)
        )

    def guesses(self, word: str, term: str, count: int, term_count: int) -> list[Guess]:
        """The guesses for a word, itself first, given how often it and its term occur."""
        if count:
            merit, others = self._guesses_for_known(word, term, count)
        elif term_count:
            merit, others = self._guesses_for_form(word, term, term_count)
        else:
            merit, others = self._guesses_for_unknown(word)
        return [Guess(merit, (), (term,)), *sorted(others, reverse=True)[:_GUESSES]]

    def merit_as_typed(self, word: str) -> float:
        """That of a word for which nothing else is guessed."""
        (count,) = self.lexicon.counts([word])
        return self._merit(count) + _BENEFIT_OF_DOUBT if count else self._merit_as_new(word)

    def of_phrases(self, phrases: Sequence[tuple[str, ...]], cost: float) -> list[Guess]:
        """A guess for each of the phrases whose words all occur, at the cost of some slip."""
        words = [word for phrase in phrases for word in phrase]
        counts = dict(zip(words, self.lexicon.counts(words), strict=True))
        guesses = []
        for phrase in phrases:
            if all(counts[word] for word in phrase):
                merit = sum(self._merit(counts[word]) for word in phrase) - cost
                terms = self._analyzer.reducer.terms(list(phrase))
                guesses.append(Guess(merit, phrase, tuple(terms)))
        return guesses

    def as_spelt(self, word: str) -> str:
        """The word with its accents, if the index lists it without them only to find it by."""
        reducer = self._analyzer.reducer
        if self._analyzer.stemmer in ENGLISH_STEMMERS:
            return word
        (count,) = self.lexicon.counts([word])
        others = [near.word for near in self.lexicon.near(word, 2, count, _GUESSES)]
        variants = reducer.variants(others, reducer.terms(others))
        return next((others[place] for place in variants if variants[place].word == word), word)

    def _guesses_for_known(self, word: str, term: str, count: int) -> tuple[float, list[Guess]]:
        """The merit of a word that the collection has, and the other guesses."""
        merit = self._merit(count) + _BENEFIT_OF_DOUBT
        others = self._near(word, 1, merit - MOST_LIFT) if len(word) >= _SHORTEST_DOUBTED else []
        # Another form of the same word would find the same documents.
        return merit, [guess for guess in others if guess.terms != (term,)]

    def _guesses_for_form(self, word: str, term: str, count: int) -> tuple[float, list[Guess]]:
        """The same for a word that no document has, though its term occurs so often."""
        # Its term may be only that of a joined form, as `breastcancer` is of "breast-cancer".
        others = self._near(word, 1, -math.inf) + self._parted(word)
        kin = [guess.words[0] for guess in others if guess.terms == (term,)]
        merit = self._merit_as_new(word)
        if kin and not any(self._is_usual_form(word, other) for other in kin):
            return merit, others
        merit = max(merit, self._merit(count) - _COST_OF_NEW_FORM)
        return merit, [guess for guess in others if guess.terms != (term,)]

    def _guesses_for_unknown(self, word: str) -> tuple[float, list[Guess]]:
        """The same for a word that finds nothing."""
        merit = self._merit_as_new(word)
        others = self._near(word, 1, -math.inf)
        least = max([merit, *(guess.merit for guess in others)]) - MOST_LIFT / 2
        if len(word) >= _SHORTEST_WITH_TWO_SLIPS:
            at_one_slip = {guess.words for guess in others}
            for guess in self._near(word, 2, least + _COST_OF_SECOND_SLIP):
                if guess.words not in at_one_slip:
                    others.append(guess._replace(merit=guess.merit - _COST_OF_SECOND_SLIP))
        return merit, others + self._parted(word)

    def _near(self, word: str, slips: int, least_merit: float) -> list[Guess]:
        """The words within so many slips that are common enough to have some merit."""
        least_share = (least_merit + slips * OMISSION) / _SKEW
        if least_share > 0:
            return []
        least_count = max(int(math.exp(least_share + self._log_tokens)), 1)
        found = self.lexicon.near(word, slips, least_count, _GUESSES)
        terms = self._analyzer.reducer.terms([near.word for near in found]) if found else []
        return [
            Guess(self._merit(near.occurrences) - near.cost, (near.word,), (term,))
            for near, term in zip(found, terms, strict=True)
        ]

    def _parted(self, word: str) -> list[Guess]:
        """The pairs of words that give this one if the space between them is lost."""
        cuts = range(_SHORTEST_HALF, len(word) - _SHORTEST_HALF + 1)
        return self.of_phrases([(word[:cut], word[cut:]) for cut in cuts], _COST_OF_LOST_SPACE)

    def _is_usual_form(self, word: str, known: str) -> bool:
        """Whether a word differs from a known one of the same term as words of the language do.

        `walruses` does from `walrus`, as many words that end in -s have a form in -ses too. But few
        that end in -se have one in -s, so `increas` does not from `increase`.
        """
        if len(set(without_accents([word, known], self._analyzer.language))) == 1:
            return True
        if word[-2:] == known[-2:]:
            # They differ inside, where no ending does.
            return False
        # The endings start with the last letter that the two share.
        shared = sum(known.startswith(word[:size]) for size in range(2, len(word) + 1))
        return self.lexicon.share_taking(known[shared:], word[shared:]) >= _USUAL_ENDING

    def _merit(self, count: int) -> float:
        """That of a word which occurs so often."""
        return _SKEW * (math.log(count) - self._log_tokens)

    def _merit_as_new(self, word: str) -> float:
        return -_SKEW * self.lexicon.cost_of_letters(word) - _COST_OF_NEW_WORD


def _query_words(snapshot: Snapshot, analyzer: Analyzer) -> list[str]:
    """The stop words, and those of the question words that some document has."""
    question_words = roles_in(analyzer.language).question_words & analyzer.function_words
    asking = list(filter(str.isalpha, question_words))
    df = snapshot.look_up(Strings.of(analyzer.reducer.terms(asking))).df
    return [*compress(asking, df), *analyzer.stopwords]
