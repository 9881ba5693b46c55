"""Which of a query's function words carry its meaning.

An index holds every word, but "the" and "of" say nothing of what a query is about, so most function
words are left out of it. These are kept:

    quoted                              "for loop" in python
    all that there is                   to be or not to be
    in capitals among small letters     IT jobs, elections in May
    a letter that names something       vitamin a deficiency, cyclosporin a
    the numeral of a name               Elizabeth I of England
    a noun after an article             how to write a will
    in an abbreviation                  at&t shares, i/o error
    in a set phrase                     how to end a for loop
    seldom mere grammar                 screening for down syndrome
    meaningful in a short query         can opener, sign up form, take that

The rules read only the query, so they cost no look-up in the index.
"""

import re
from collections.abc import Sequence
from functools import cache, cached_property
from typing import NamedTuple

from ir_lm.analysis.languages import stopword_entries
from ir_lm.analysis.occurrences import Joined

# The size of a short query. In a longer one, a function word is likelier to be mere grammar.
MOST_KEYWORDS = 3
_MOST_FUNCTION_WORDS = 2
_MOST_WORDS = MOST_KEYWORDS + _MOST_FUNCTION_WORDS

_ABBREVIATION = re.compile(r"\W*([a-z]{1,2}&[a-z]|[a-z]/[a-z])(\Ws)?\W*", re.IGNORECASE)
_IN_ABBREVIATION = -1
"""The number of the quotation that an abbreviation is read as. No typed quotation has it."""


class QueryWord(NamedTuple):
    """One word of a query, with what the rules need to know of how it was typed."""

    typed: str
    term: str
    is_function_word: bool = False
    may_be_kept: bool = False
    """What the function of that name says of a function word."""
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
    names: frozenset[str] = frozenset()
    """Function words that are nouns or names so seldom that it takes more than a short query."""
    qualifiers: frozenset[str] = frozenset()
    """Function words that change the sense of the word beside them."""
    articles: frozenset[str] = frozenset()
    """With the possessives that can only stand before a noun."""
    question_words: frozenset[str] = frozenset()
    labelled: frozenset[str] = frozenset()
    """Ordinary nouns whose kinds are told apart by a letter."""
    phrases: frozenset[str] = frozenset()
    """Pairs such as `for_loop`, in which a function word is seldom mere grammar."""
    meaningful: frozenset[str] = frozenset()
    """Those of the first four kinds together."""
    first_words: frozenset[str] = frozenset()
    """Those of the phrases. Each must be its own term."""
    cues: frozenset[str] = frozenset()
    """The words beside which any function word needs a closer look."""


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
        "nouns": "being can it may might must till will",
        "names": "am who",
        "qualifiers": "else if inside less no not off out outside over up while without",
        "articles": "a an my our the their your",
        "question_words": "am are can could did do does has have how is should was were what"
        " what's when where which who who's whom whose why will would",
        "labelled": "annex appendix category class complex exhibit factor grade group haemophilia"
        " hemophilia hep hepatitis influenza level part phase protein section series stage"
        " subtype type vit vitamin vitamins war zone",
        "phrases": "for_loop for_loops if_else if_statement if_statements log_in sign_in"
        " while_loop while_loops with_statement",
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
    roles = Roles(**{role: frozenset(words.split()) for role, words in listed.items()})
    paired = {word for phrase in roles.phrases for word in phrase.split("_")}
    function_words = set(stopword_entries(None, language))
    return roles._replace(
        meaningful=roles.telling | roles.nouns | roles.names | roles.qualifiers,
        first_words=frozenset(phrase.partition("_")[0] for phrase in roles.phrases),
        cues=roles.labelled | (paired - function_words),
    )


def may_be_kept(typed: str, roles: Roles) -> bool:
    """Whether a function word could be kept outside quotation marks, beside several other words.

    Most cannot, so most queries need not be looked at any more closely.
    """
    return len(typed) == 1 or typed.isupper() or typed.lower() in roles.meaningful


def quoted_if_abbreviation(piece: str, words: tuple[QueryWord, ...]) -> tuple[QueryWord, ...]:
    """The words of a piece of text. Those of AT&T or I/O mean nothing apart, so they are quoted."""
    if not _ABBREVIATION.fullmatch(piece):
        return words
    return tuple(word._replace(quotation=_IN_ABBREVIATION) for word in words)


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
    return bool(_Query(words, roles).meaningful_places())


class _Query:
    """A query that has function words and others, as the rules see it."""

    def __init__(self, words: Sequence[QueryWord], roles: Roles) -> None:
        self._words = words
        self._roles = roles

    def meaningful_places(self) -> list[int]:
        """Where the function words that carry meaning stand."""
        places = []
        is_pair = len(self._words) == 2
        first_words = self._roles.first_words
        for place, word in enumerate(self._words):
            if word.term in first_words and self._starts_phrase(place):
                places += [place, place + 1]
            if not (word.may_be_kept or (is_pair and word.is_function_word)):
                continue
            lower = word.typed.lower()
            if self._is_noun_after_article(place, lower):
                # The article tells "a will" from the verb in documents too. But it is slow to
                # match, and a long query does well without it.
                places += [place - 1, place] if len(self._words) <= _MOST_WORDS else [place]
            elif self._carries_meaning(place, lower):
                places.append(place)
        return places

    def _starts_phrase(self, place: int) -> bool:
        """Whether this word and the next are a set phrase."""
        if place + 1 == len(self._words) or self._words[place].ending:
            return False
        return f"{self._lower(place)}_{self._lower(place + 1)}" in self._roles.phrases

    def _carries_meaning(self, place: int, word: str) -> bool:
        roles = self._roles
        if self._words[place].typed != word and self._is_marked_by_capitals(place):
            return True
        if self._is_telling(place, word) or (len(word) == 1 and self._is_label(place)):
            return True
        if len(self._words) == 2:
            # Nobody puts mere grammar beside a single word, unless it is an article or asks.
            is_grammar = word in roles.articles or word in roles.question_words
            return word in roles.meaningful or not is_grammar
        if word in roles.qualifiers:
            return len(self._words) <= MOST_KEYWORDS and self._is_short()
        return word in roles.nouns and self._is_short()

    def _is_telling(self, place: int, word: str) -> bool:
        """Whether it is seldom mere grammar, and is no preposition here as in "down the hill"."""
        is_last = place + 1 == len(self._words)
        if word not in self._roles.telling:
            return False
        return is_last or self._lower(place + 1) not in self._roles.articles

    def _is_noun_after_article(self, place: int, word: str) -> bool:
        if not self._is_noun(word) or self._starts_sentence(place):
            return False
        # A label is no article, as in "vitamin a can harm".
        return self._lower(place - 1) in self._roles.articles and not self._is_label(place - 1)

    def _is_noun(self, word: str) -> bool:
        return word in self._roles.nouns or word in self._roles.names

    def _is_marked_by_capitals(self, place: int) -> bool:
        """Whether it has capitals that neither grammar nor the rest of the query accounts for."""
        typed = self._words[place].typed
        if not self._has_small_letters:
            return False
        if len(typed) > 1 and typed.isupper():
            return True
        if self._starts_sentence(place):
            return False
        if typed == "I":
            return self._is_numeral(place)
        if len(typed) == 1:
            return not self._capitalises_function_words
        if typed.lower() in self._roles.names:
            # The rest of a long query says enough, and the name would only outweigh it.
            return self._keywords <= MOST_KEYWORDS and not self._is_title
        return typed.lower() in self._roles.nouns and not self._is_title

    def _is_numeral(self, place: int) -> bool:
        """Whether an I numbers the name before it. In a sentence it is likelier the pronoun."""
        before = self._words[place - 1]
        if before.is_function_word or not before.typed.istitle():
            return False
        is_before_of = place + 1 < len(self._words) and self._lower(place + 1) == "of"
        return is_before_of or self._keywords <= MOST_KEYWORDS

    def _is_label(self, place: int) -> bool:
        """Whether a letter names a kind of the thing before it."""
        if len(self._words[place].typed) > 1 or self._starts_sentence(place):
            return False
        before = self._words[place - 1]
        if before.is_function_word or len(before.typed) == 1:
            return False
        is_last = place + 1 == len(self._words) or bool(self._words[place].ending)
        return is_last or self._lower(place - 1) in self._roles.labelled

    def _is_short(self) -> bool:
        """Whether the query is a few keywords, rather than a sentence or a question."""
        words = self._words
        if len(words) > _MOST_WORDS or words[-1].ending == "?":
            return False
        function_words = [word.typed.lower() for word in words if word.is_function_word]
        if self._keywords > MOST_KEYWORDS or len(function_words) > _MOST_FUNCTION_WORDS:
            return False
        roles = self._roles
        if any(word in roles.question_words and word not in roles.nouns for word in function_words):
            return False
        # "will smith films" starts with a name, but "will it rain" and "can dogs eat grapes" ask.
        return self._lower(0) not in roles.question_words or len(words) == self._keywords + 1 == 3

    def _starts_sentence(self, place: int) -> bool:
        return place == 0 or bool(self._words[place - 1].ending)

    def _lower(self, place: int) -> str:
        return self._words[place].typed.lower()

    @cached_property
    def _keywords(self) -> int:
        return sum(not word.is_function_word for word in self._words)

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
