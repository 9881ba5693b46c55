"""Which of a query's function words carry its meaning.

An index holds every word, but "the" and "of" say nothing of what a query is about, so most function
words are left out of it. These are kept:

    quoted                              "for loop" in python
    all that there is                   to be or not to be
    in capitals among small letters     IT jobs, elections in May
    a letter that names something       vitamin a deficiency, cyclosporin a
    a noun after an article             how to write a will
    seldom mere grammar                 screening for down syndrome
    meaningful in a short query         can opener, sign up form, for loop

The rules read only the query, so they cost no look-up in the index.
"""

from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ir_lm.analysis.occurrences import Joined

_SHORT_QUERY = 3
"""The most other words that a short query has. With more, a function word is likelier grammar."""


class QueryWord(NamedTuple):
    """One word of a query, with what the rules need to know of how it was typed."""

    typed: str
    term: str
    is_function_word: bool = False
    joined: Joined | None = None
    """The joined form that starts here, such as `wifi` at `Wi`."""
    ending: str = ""
    """The mark after it, if that ends a sentence."""
    quotation: int = 0
    """A number that the words within one pair of quotation marks share, or 0 outside any."""


class Roles(NamedTuple):
    """What some words of one language can do in a query. All are in lower case."""

    telling: frozenset[str] = frozenset()
    """Function words that people seldom type unless they mean them."""
    nouns: frozenset[str] = frozenset()
    """Function words that are also common nouns or names."""
    qualifiers: frozenset[str] = frozenset()
    """Function words that change the sense of the word beside them."""
    articles: frozenset[str] = frozenset()
    """With the possessives that can only stand before a noun."""
    question_words: frozenset[str] = frozenset()
    labelled: frozenset[str] = frozenset()
    """Ordinary nouns whose kinds are told apart by a letter."""


_ROLES = {
    "da": {
        "nouns": "hans have mod skal under ved",
        "qualifiers": "ikke uden",
        "articles": "en et",
        "question_words": "er hvad hvem hvilke hvilken hvilket hvor hvordan hvorfor hvornår kan",
    },
    "de": {
        "nouns": "haben ich muss sein soll war waren wegen will würde",
        "qualifiers": "aus nicht ohne",
        "articles": "das dem den der des die ein eine einem einen einer eines",
        "question_words": "hat ist kann sind wann war warum was welche welchem welchen welcher"
        " welches wem wen wer wie wo woher wohin",
    },
    "en": {
        "telling": "down mine",
        "nouns": "am being can it may might must till who will",
        "qualifiers": "above after against before behind below beyond else except few inside least"
        " less like more never no nobody none not nothing nowhere off once out outside over own"
        " same still together under until up while within without",
        "articles": "a an my our the their your",
        "question_words": "am are can could did do does has have how is should was were what"
        " what's when where which who who's whom whose why will would",
        "labelled": "annex appendix category class complex exhibit factor grade group haemophilia"
        " hemophilia hep hepatitis influenza level part phase protein section series stage"
        " subtype type vit vitamin vitamins war zone",
    },
    "es": {
        "nouns": "ante contra era este haber ser sobre son",
        "qualifiers": "no sin",
        "articles": "el la las los mi mis su sus un una unas unos",
        "question_words": "cuál cuáles cuándo cuánta cuántas cuánto cuántos cómo dónde que quién"
        " qué",
        "labelled": "clase gripe hepatitis serie tipo vitamina",
    },
    "fr": {
        "nouns": "as avoir car pas sommes son ton vers être",
        "qualifiers": "sans",
        "articles": "des du l la le les ma mes mon sa ses un une",
        "question_words": "combien comment est où pourquoi qu quand que quel quelle quelles quels"
        " qui",
        "labelled": "classe grippe groupe hépatite série type vitamine",
    },
    "hi": {
        "nouns": "कर सी",
        "qualifiers": "नहीं",
        "articles": "एक",
        "question_words": "कब कहाँ कहां कितना कितनी कितने किस किसने कैसे कौन क्या क्यों",
    },
    "it": {
        "nouns": "avere dei era essere",
        "qualifiers": "non",
        "articles": "gli i il l la le lo un una uno",
        "question_words": "che chi come dove perché quale quali quando quanto",
        "labelled": "classe epatite gruppo serie tipo vitamina",
    },
    "nl": {
        "nouns": "ben bij haar kan want was",
        "qualifiers": "geen niet uit zonder",
        "articles": "de een het",
        "question_words": "hoe is kan waar waarom wanneer wat welk welke wie",
    },
    "no": {
        "nouns": "hans mot under ved",
        "qualifiers": "ikke uten",
        "articles": "ei en et",
        "question_words": "er hva hvem hvilke hvilken hvilket hvor hvordan hvorfor kan når",
    },
    "pt": {
        "telling": "são",
        "nouns": "era este ser",
        "qualifiers": "não sem",
        "articles": "a as o os um uma umas uns",
        "question_words": "como onde porque quais qual quando quanto quantos que quem",
        "labelled": "classe gripe hepatite série tipo vitamina",
    },
    "ru": {
        "nouns": "есть ли том",
        "qualifiers": "без не",
        "question_words": "где зачем как какая какие какое какой когда кто куда откуда почему"
        " сколько что",
    },
    "sv": {
        "nouns": "hans under vara",
        "qualifiers": "inte utan",
        "articles": "en ett",
        "question_words": "hur kan när vad var varför vem vilka vilken vilket är",
    },
}


@cache
def roles_in(language: str) -> Roles:
    """The roles of a language's words, given its code."""
    listed = _ROLES.get(language, {})
    return Roles(**{role: frozenset(words.split()) for role, words in listed.items()})


def may_be_kept(word: QueryWord, roles: Roles) -> bool:
    """Whether a function word could be kept outside quotation marks, beside several other words.

    Most cannot, so most queries need not be looked at any more closely.
    """
    if len(word.typed) == 1 or word.typed.isupper():
        return True
    lower = word.typed.lower()
    return lower in roles.telling or lower in roles.nouns or lower in roles.qualifiers


def kept_words(words: Sequence[QueryWord], roles: Roles) -> list[bool]:
    """Whether each word of a query is searched for. Only a function word ever is not."""
    if all(word.is_function_word for word in words):
        return [True] * len(words)
    kept = [bool(word.quotation) or not word.is_function_word for word in words]
    for place in _Query(words, roles).meaningful_places():
        kept[place] = True
    return kept


def keeps_function_word(words: Sequence[QueryWord], roles: Roles) -> bool:
    """Whether a query without quotations, which has other words too, keeps any function word."""
    return any(True for _ in _Query(words, roles).meaningful_places())


class _Query:
    """A query that has function words and others, as the rules see it."""

    def __init__(self, words: Sequence[QueryWord], roles: Roles) -> None:
        self._words = words
        self._roles = roles

    def meaningful_places(self) -> Iterator[int]:
        """Where the function words that carry meaning stand."""
        for place, word in enumerate(self._words):
            if not word.is_function_word:
                continue
            if self._is_noun_after_article(place):
                # The article tells "a will" from the verb in documents too.
                yield from (place - 1, place)
            elif self._carries_meaning(place):
                yield place

    def _carries_meaning(self, place: int) -> bool:
        roles = self._roles
        word = self._lower(place)
        if self._words[place].typed != word and self._is_marked_by_capitals(place):
            return True
        if word in roles.telling or self._is_label(place):
            return True
        if word in roles.nouns or word in roles.qualifiers:
            return not self._is_question and self._is_short
        # Nobody adds mere grammar to a single word, unless it is an article or asks something.
        is_grammar = word in roles.articles or word in roles.question_words
        return len(self._words) == 2 and not is_grammar

    def _is_noun_after_article(self, place: int) -> bool:
        if self._lower(place) not in self._roles.nouns or self._starts_sentence(place):
            return False
        # A label is no article, as in "vitamin a can harm".
        return self._lower(place - 1) in self._roles.articles and not self._is_label(place - 1)

    def _is_marked_by_capitals(self, place: int) -> bool:
        """Whether it has capitals that neither grammar nor the rest of the query accounts for."""
        typed = self._words[place].typed
        if not self._has_small_letters:
            return False
        if len(typed) > 1 and typed.isupper():
            return True
        if typed == "I" or self._starts_sentence(place):
            return False
        if len(typed) == 1:
            return not self._capitalises_function_words
        return self._lower(place) in self._roles.nouns and not self._is_title

    def _is_label(self, place: int) -> bool:
        """Whether a letter names a kind of the thing before it."""
        if len(self._words[place].typed) > 1 or self._starts_sentence(place):
            return False
        if self._words[place - 1].is_function_word:
            return False
        is_last = place + 1 == len(self._words) or bool(self._words[place].ending)
        return is_last or self._lower(place - 1) in self._roles.labelled

    @property
    def _is_question(self) -> bool:
        words = self._words
        if words[-1].ending == "?":
            return True
        if self._lower(0) not in self._roles.question_words or len(words) == 2:
            return False
        # "will smith films" starts with a name, and "will it rain" with a verb.
        may_be_name = self._lower(0) in self._roles.nouns and not words[1].is_function_word
        return len(words) > 3 or not may_be_name

    def _starts_sentence(self, place: int) -> bool:
        return place == 0 or bool(self._words[place - 1].ending)

    def _lower(self, place: int) -> str:
        return self._words[place].typed.lower()

    @cached_property
    def _is_short(self) -> bool:
        return sum(not word.is_function_word for word in self._words) <= _SHORT_QUERY

    @cached_property
    def _has_small_letters(self) -> bool:
        return any(word.typed != word.typed.upper() for word in self._words)

    @cached_property
    def _is_title(self) -> bool:
        """Whether it is typed as in "Smoking May Harm the Lungs"."""
        return not any(word.typed.islower() for word in self._words if not word.is_function_word)

    @cached_property
    def _capitalises_function_words(self) -> bool:
        """Whether it is typed as in "How To Buy A House"."""
        longer = [word for word in self._words if word.is_function_word and len(word.typed) > 1]
        return bool(longer) and not any(word.typed.islower() for word in self._words)
