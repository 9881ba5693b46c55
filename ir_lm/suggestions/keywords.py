"""Grouping keywords into the collection's phrases, by Kay's figure of merit."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from ir_lm.analysis import Analyzer
from ir_lm.arrays import Array
from ir_lm.language.text.tokens import check_bag_size
from ir_lm.suggestions import surface
from ir_lm.suggestions.sample import STOP_WORD, Evidence

MAX_KEYWORDS = 32
_MOST_STOP_WORDS = 2
_LEAST_MERIT = 0.1
_DOCUMENTS_PER_SET, _TOKENS_SCANNED, _EXAMPLES = 64, 100_000, 4

Keys = tuple[int, ...]
"""A phrase, as places in the list of distinct keywords."""


def group(evidence: Evidence, analyzer: Analyzer, text: str) -> list[str]:
    """Attested phrases, the best first, and then the words left over, each on its own."""
    typed = sorted(surface.keyword_pattern.findall(text))
    spelt = [[*filter(None, each)] for each in analyzer.positions_of_many(typed)]
    keywords = sorted({terms[0] for terms in spelt if len(terms) == 1})
    check_bag_size(len(keywords), MAX_KEYWORDS)
    left = list(zip(typed, spelt, strict=True))
    phrases = []
    for keys, examples in _candidates(evidence, evidence.numbers(keywords)):
        terms = [keywords[key] for key in keys]
        if Counter(terms) - Counter(own[0] for _, own in left if len(own) == 1):
            continue
        if phrase := _as_written(evidence, analyzer, terms, examples):
            phrases.append(phrase)
            for term in terms:
                left.remove(next(each for each in left if each[1] == [term]))
            inside = surface.word_pattern.findall(phrase)
            left = [(word, own) for word, own in left if own or word.lower() not in inside]
    return phrases + [word for word, _ in left]


def _candidates(evidence: Evidence, terms: Array) -> Iterator[tuple[Keys, Array]]:
    """Runs of the keywords, each with some documents that hold it, the most valuable first."""
    known = np.flatnonzero(terms > STOP_WORD)
    if len(known) < 2:
        return
    holders = evidence.holders(terms[known])
    addresses = np.concatenate(holders)
    order = np.argsort(addresses, kind="stable")
    addresses, bits = addresses[order], np.repeat(1 << known, [*map(len, holders)])[order]
    firsts = np.flatnonzero(np.diff(addresses, prepend=-1))
    addresses, held = addresses[firsts], np.add.reduceat(bits, firsts)
    several = np.bitwise_count(held) > 1
    addresses, held = addresses[several], held[several]

    # Each set of keywords is sampled apart, or a common pair would hide a rare one.
    sets, set_of, sizes = np.unique(held, return_inverse=True, return_counts=True)
    lots = evidence.lots(addresses) * sizes[set_of]
    near = lots < _DOCUMENTS_PER_SET
    sample = evidence.sample(addresses[near], lots[near], _TOKENS_SCANNED)
    own_set = set_of[np.searchsorted(addresses, sample)]
    stands_for = sizes[own_set] / np.bincount(own_set, minlength=len(sets))[own_set]

    valued = []
    for keys, owners in _runs(*evidence.tokens(sample), terms).items():
        wanted, places = sum(1 << key for key in keys), sorted(owners)
        found, possible = stands_for[places].sum(), sizes[sets & wanted == wanted].sum()
        if found >= _LEAST_MERIT * possible:
            # One more in the denominator keeps a single chance meeting from ranking first.
            valued.append(((1 - len(keys)) * found / (possible + 1), keys, places))
    for _, keys, places in sorted(valued):
        yield keys, sample[places]


def _runs(tokens: Array, owners: Array, terms: Array) -> dict[Keys, set[int]]:
    """Distinct keywords in a row, with at most a few stop words between, and who holds each run."""
    content = np.flatnonzero(tokens != STOP_WORD)
    is_key = np.isin(tokens[content], terms, kind="table")
    linked = is_key[:-1] & is_key[1:] & (np.diff(content) <= _MOST_STOP_WORDS + 1)
    links = np.flatnonzero(linked & (np.diff(owners[content]) == 0))
    key_of = {term: key for key, term in enumerate(terms.tolist())}
    firsts, seconds = tokens[content[links]].tolist(), tokens[content[links + 1]].tolist()
    runs, run, last = defaultdict(set), list[int](), -2
    for link, first, second, owner in zip(
        links.tolist(), firsts, seconds, owners[content[links]].tolist(), strict=True
    ):
        run, last = run if link == last + 1 else [key_of[first]], link
        if key_of[second] in run:
            run = run[run.index(key_of[second]) + 1 :]
        run.append(key_of[second])
        for start in range(len(run) - 1):
            runs[tuple(run[start:])].add(owner)
    return runs


def _as_written(evidence: Evidence, analyzer: Analyzer, terms: list[str], examples: Array) -> str:
    """The phrase's commonest spelling, or nothing if punctuation always breaks it."""
    spellings = Counter[str]()
    for text in evidence.texts(examples, _EXAMPLES):
        found = list(analyzer.find(text, frozenset(terms)))
        for run in zip(*(found[at:] for at in range(len(terms))), strict=False):
            if [term for _, _, term in run] == terms and run[-1][1] - run[0][0] < 60 * len(terms):
                phrase = text[run[0][0] : run[-1][1]]
                if surface.phrase_pattern.fullmatch(phrase) and analyzer.terms(phrase) == terms:
                    spellings[surface.on_one_line(surface.folded(phrase, analyzer))] += 1
    return min(spellings, key=lambda each: (-spellings[each], each), default="")
