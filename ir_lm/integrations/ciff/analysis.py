"""How queries must be analysed to find a CIFF file's terms. The format has no field for it."""

from contextlib import suppress
from dataclasses import replace
from typing import Literal

import msgspec
import numpy as np

from ir_lm.analysis import Analyzer, Tokenizer, languages
from ir_lm.analysis.stemmer import stem
from ir_lm.errors import ParameterError, notices
from ir_lm.integrations.counts import Counts
from ir_lm.options import option

_MARK = "Exported by ir-lm. Analysis: "
_SAMPLED_TERMS = 5000
# Running text has these among its commonest words, so their absence shows a stop list.
_ENGLISH_STOP_WORDS = {"the", "of", "and", "to", "in"}
# A stemmer changes about half of a language's words or more, and at most a quarter of its stems.
_MOST_CHANGED_STEMS = 1 / 3


class _Recorded(msgspec.Struct):
    """`Analyzer.settings`, as our own exports keep them in the header's description."""

    language: str
    stopwords: list[str]
    stemmer: str
    tokenizer: str | None
    stemmer_version: str | None = None
    tokenizer_digest: str | None = None
    splitting: Literal["full", "plain"] = "plain"
    function_words: list[str] = []


def describe(settings: object) -> str:
    """A header's description, from which `choose_analyzer` gets the settings back."""
    return _MARK + msgspec.json.encode(settings).decode()


def choose_analyzer(
    description: str,
    counts: Counts,
    language: str | None,
    stopwords: languages.StopwordChoice,
    stemmer: str | None,
    tokenizer: Tokenizer | None,
    splitting: str | None,
) -> Analyzer:
    """The analysis that the user asks for; the rest is as recorded, or as the terms suggest."""
    if tokenizer:
        return Analyzer.create(tokenizer=tokenizer)
    recorded = _recorded(description)
    if recorded:
        analyzer = _from_record(recorded, language, stopwords, stemmer)
    else:
        analyzer = _from_terms(counts, language, stopwords, stemmer)
    return replace(analyzer, splitting=splitting) if splitting else analyzer


def _from_record(
    recorded: _Recorded,
    language: str | None,
    stopwords: languages.StopwordChoice,
    stemmer: str | None,
) -> Analyzer:
    if (language, stopwords, stemmer) == (None, None, None):
        return Analyzer.from_settings(msgspec.structs.asdict(recorded), None)
    if stopwords is None and not recorded.function_words:
        stopwords = recorded.stopwords
    chosen = Analyzer.create(
        language or recorded.language,
        stopwords,
        stemmer or recorded.stemmer,
        splitting=recorded.splitting,
    )
    if chosen.stemmer != recorded.stemmer:
        return chosen
    # The terms are still those of the release that stemmed them.
    return replace(chosen, stemmer_version=recorded.stemmer_version)


def _from_terms(
    counts: Counts, language: str | None, stopwords: languages.StopwordChoice, stemmer: str | None
) -> Analyzer:
    code = languages.language_code(language or "en")
    commonest = counts.terms.take(np.argsort(-counts.sizes, kind="stable")[:_SAMPLED_TERMS])
    words = [term for term in commonest.tolist() if not any(map(str.isdigit, term))]
    if stopwords is None:
        # Any other stop word is left out of a query anyway, as a word that no document has.
        was_stopped = code == "en" and _ENGLISH_STOP_WORDS.isdisjoint(words)
        stopwords = "lucene" if was_stopped else "none"
    # Other engines index no joined forms, and as a rule they keep accents.
    algorithm = stemmer or _likeliest_stemmer(words, code)
    analyzer = Analyzer.create(code, stopwords, algorithm, splitting="plain")
    if stemmer is None:
        notices.warning(
            f"{counts.name} does not record its analysis; judging by its terms, queries get"
            f" {option('language', code)} {option('stemmer', analyzer.stemmer)} and"
            f" {len(analyzer.stopwords)} stop words. Import it with other options if that is wrong"
        )
    return analyzer


def _recorded(description: str) -> _Recorded | None:
    if description.startswith(_MARK):
        with suppress(msgspec.DecodeError, RecursionError, ParameterError):
            recorded = msgspec.json.decode(description.removeprefix(_MARK), type=_Recorded)
            recorded.language = languages.language_code(recorded.language)
            recorded.stemmer = languages.stemmer_name(recorded.stemmer, recorded.language)
            return recorded
    return None


def _likeliest_stemmer(terms: list[str], language: str) -> str:
    """The one that changes the fewest terms, if it leaves nearly all as they are."""
    usual = languages.stemmer_name(None, language)
    if usual == "none":
        return usual

    def changed(name: str) -> int:
        return sum(map(str.__ne__, terms, stem(terms, name)))

    # Anserini and Terrier use Porter's, so it wins a tie.
    candidates = ["porter", usual] if language == "en" else [usual]
    best = min(candidates, key=changed)
    return best if changed(best) <= _MOST_CHANGED_STEMS * len(terms) else "none"
