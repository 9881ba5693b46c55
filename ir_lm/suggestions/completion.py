"""Completing a query with the words that follow its end in the collection.

Take `turbulent boundary la`. Its *context* is the finished words, `turbulent boundary`, and its
*prefix* is the unfinished one, `la`. There are three steps:

1. The index finds a sample of the documents in which the context's terms are followed by a term
   that the prefix may become.
2. Those documents are grouped by the term that comes next. A few of each of the largest groups are
   read for the *endings*, such as `layer` and `layer separates`, as their authors wrote them.
3. The endings are ranked by how many documents of the whole collection seem to have them.

If nothing is found, the context loses its first word and the steps are repeated, much as an n-gram
model backs off. A document must still have the lost words somewhere. If none does, the unfinished
word alone is completed. Such words also fill up the list where the context tells little, being only
function words or only a part of what was typed. A name such as `asyncio.ga` is never taken apart,
and one such as `.ne` or `__in` keeps the symbols before it.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import regex

from ir_lm.analysis import GAP, Analyzer
from ir_lm.analysis.words import normalize
from ir_lm.arrays import Int64Array
from ir_lm.language.text.sentences import unspaced_character
from ir_lm.ranking.box.syntax import CONNECTIVES
from ir_lm.ranking.scorer.sets import NOTHING
from ir_lm.storage.reader.words import commonest_words_starting
from ir_lm.storage.segment.spellings import SPELLINGS
from ir_lm.suggestions import surface
from ir_lm.suggestions.sampler import Sample, Sampler
from ir_lm.suggestions.term_pool import TermPool

_CONTEXT_WORDS = 4
"""The longest context. A longer one is seldom found, and each word costs a round of backing off."""

# The size of a sample. A larger one finds rarer endings and ranks them better, and takes longer.
_TOKENS_SCANNED = 300_000
_DOCUMENTS_GROUPED = 300
_DOCUMENTS_READ = 32
_CHARACTERS_READ = 320_000
_MATCHES_PER_DOCUMENT = 8

_TRIES = 4
"""How many documents may be read for each that has an ending, as few of `studi` have "studying"."""

_UNGROUPED_READ = 160
"""How many are read where only their text can tell what comes next."""

_LEAST_READ_OF_GROUP = 2
"""In just one document, a full stop or a rare spelling might hide what the group has."""

_SHORTER_STEMS = 3
"""How many stems that are shorter than the prefix are tried, each with a sample of its own."""

_STEM_EFFORT = 0.15
"""The size of each such sample beside the main one, when the main one has enough to read."""

_LONGEST_SUFFIX = 8
"""The most characters that a stemmer is expected to take off a word."""

_SHORTEST_STEM = 2

_TIES = (".", "_", "-", "‐", "‑")
"""What makes one name of two words."""

_LEAD = regex.compile(r"(?r)\w*_|(?<![\w.])\.")
"""Matched backwards from a word: what belongs to its name, as in `__init__` and `.net`."""

_IN_UNDERSCORED_NAME = re.compile(r"\b_\w*$")
_CLOSING_UNDERSCORES = re.compile(r"_+\b")
_REST_OF_NAME = re.compile(r"_[^\W_]")
_COMBINING_ACCENT = re.compile("[\u0300-\u036f]")

Ending = tuple[str, ...]
"""The words that complete a query, each with what stands before it: `("layer", " separates")`."""


class _Source(NamedTuple):
    """Terms that may follow the context, and that share one sample of documents."""

    pool: TermPool | None
    """None if any term may follow."""
    effort: float
    """The size of the sample, as a share of the usual."""
    has_stop_words: bool = False
    """Whether the pool has them, so that its postings do not tell which documents to scan."""


_ANY_TERM = _Source(None, 1.0)


def complete(sampler: Sampler, analyzer: Analyzer, text: str, n: int) -> list[str]:
    """At most `n` completions of the text, from the longest context that has any."""
    words = _last_phrase(text, surface.patterns_of(analyzer))
    if not words:
        return []
    # In a script without spaces, each character is a finished word.
    is_unfinished = words[-1].end() == len(text) and not unspaced_character().match(words[-1][0])
    prefix = words.pop()[0] if is_unfinished else ""
    finished = text.removesuffix(prefix)
    starts = [word.start() for word in words[-_CONTEXT_WORDS:]]
    if prefix:
        starts.append(len(finished))
    if not analyzer.is_plain and (lead := _LEAD.match(text, 0, starts[0])):
        starts[0] = lead.start()

    completer = _Completer(sampler, analyzer, prefix, n)
    endings: list[Ending] = []
    is_telling = False
    for start in starts:
        if not endings and not finished.endswith(_TIES, starts[0], start):
            context = finished[start:]
            endings = completer.endings(context, lost=finished[starts[0] : start])
            is_whole = start == starts[0]
            is_telling = not context or (is_whole and any(surface.content_terms(context, analyzer)))
    has_room = len(endings) < (1 if is_telling else n)
    if has_room and prefix and words and not finished.endswith(_TIES):
        endings = list(dict.fromkeys(endings + completer.lone_words(lost=finished[starts[0] :])))
    return [finished + "".join(ending) for ending in endings[:n]]


def _last_phrase(text: str, patterns: surface.Patterns) -> list[regex.Match[str]]:
    """The words after the last punctuation mark, connective or excluded word."""
    phrase = []
    next_start = len(text)
    for word in reversed(list(patterns.word.finditer(text))):
        joiner = patterns.joiner.match(text, word.end())
        if not joiner or joiner.end() != next_start:
            break
        is_excluded = f" {text}".endswith(" -", 0, word.start() + 1)
        if word.end() < len(text) and (is_excluded or word[0] in CONNECTIVES):
            break
        phrase.append(word)
        next_start = word.start()
    return phrase[::-1]


class _Completer:
    """Finds the endings that begin with one prefix, which may be empty, after any context."""

    def __init__(self, sampler: Sampler, analyzer: Analyzer, typed_prefix: str, n: int) -> None:
        self._n = n
        self._holders: dict[frozenset[str], Int64Array] = {}
        self._sampler = sampler
        self._analyzer = analyzer
        self._patterns = surface.patterns_of(analyzer)
        self._minor_words = analyzer.stopwords | analyzer.function_words
        self._typed_prefix = typed_prefix
        self._prefix = surface.folded(typed_prefix, analyzer)

    def endings(self, context: str, lost: str) -> list[Ending]:
        """The endings that are worth offering after the context, the commonest first.

        `lost` is what was typed before the context, and need not stand before it in a document.
        """
        # Character n-grams overlap, so a phrase's own need not stand in a row in a document.
        # Then any document that holds them all is read, and only its text decides.
        in_a_row = not surface.is_cut_into_ngrams(context + self._prefix)
        required_text = context if in_a_row else f"{context} {self._typed_prefix}"
        required = self._analyzer.positions(required_text)
        candidates = self._candidates(required, surface.content_terms(lost, self._analyzer))
        if candidates is not None and not len(candidates):
            return []

        in_sample = Counter[Ending]()
        in_collection: dict[Ending, float] = {}
        for source in self._sources_after(context) if in_a_row else [_ANY_TERM]:
            if candidates is None and source.pool:
                # Nothing else narrows the search, so "the" would crowd out all that begin alike.
                source = _Source(source.pool.without(self._sampler.widespread_terms), source.effort)
            sample = self._sample(candidates, source)
            if in_a_row:
                groups, share = self._groups(sample, required, source)
                most_read = _DOCUMENTS_READ * source.effort
            else:
                groups = [sample.addresses[:_UNGROUPED_READ].tolist()]
                share = 1.0
                most_read = _UNGROUPED_READ
            for ending, (count, estimate) in self._read(context, groups, most_read).items():
                # Two sources may sample the same documents, so their counts must not be added.
                in_sample[ending] = max(in_sample[ending], count)
                in_collection[ending] = max(in_collection.get(ending, 0), estimate / share)
        worth_offering = _worth_offering(in_sample)
        offered = self._without_repeats(filter(worth_offering.__contains__, in_collection), lost)
        return sorted(offered, key=lambda ending: (-in_collection[ending], len(ending)))

    def lone_words(self, lost: str) -> list[Ending]:
        """The words that begin with the prefix, in whatever documents, the commonest first."""
        snapshot = self._sampler.snapshot
        if snapshot.has(SPELLINGS) and self._prefix.isalpha() and not self._analyzer.tokenizer_name:
            unwanted = {self._prefix, *self._minor_words}
            most = self._n + _CONTEXT_WORDS + sum(one.startswith(self._prefix) for one in unwanted)
            found = commonest_words_starting(snapshot.segments, self._prefix, self._analyzer, most)
            return self._without_repeats([(word,) for word in found if word not in unwanted], lost)
        words = [ending for ending in self.endings("", lost="") if len(ending) == 1]
        return self._without_repeats(words, lost)

    def _without_repeats(self, endings: Iterable[Ending], lost: str) -> list[Ending]:
        """Leave out those that start with a word that was just typed."""
        typed = self._patterns.word.findall(surface.folded(lost, self._analyzer))
        return [ending for ending in endings if ending[0] not in typed]

    def _candidates(self, required: list[str], elsewhere: list[str]) -> Int64Array | None:
        """The documents that have all these terms, or None if none of them narrows the search."""
        terms = list({*required, *elsewhere})
        df = dict(zip(terms, self._sampler.look_up(terms).df.tolist(), strict=True))
        if not all(df[term] for term in required if term != GAP):
            return NOTHING
        # A search leaves out a word that no document has, and so does this.
        known = [term for term in terms if df[term]]
        needed = frozenset(
            term for term in known if not self._sampler.is_widespread(term, df[term])
        )
        # Backing off seldom changes which terms are needed.
        if needed and needed not in self._holders:
            self._holders[needed] = self._sampler.holders_of_all(self._sampler.look_up([*needed]))
        return self._holders.get(needed)

    def _sources_after(self, context: str) -> list[_Source]:
        """The `_sources`, and after mere symbols the terms that have them, which may be rare."""
        if not context or context.strip("._"):
            return self._sources
        with_symbols = TermPool.of(self._sampler.snapshot, [], [context + self._prefix])
        return [_Source(with_symbols, 1.0), *self._sources]

    @cached_property
    def _sources(self) -> list[_Source]:
        """The terms that the unfinished word may turn out to have.

        Most begin with the prefix. But a word's stem can be shorter than what has been typed of it,
        as `studi` is for `studyi`. Each such stem is sampled apart, or `new` would swamp `newton`.
        """
        if not self._prefix:
            return [_ANY_TERM]
        unaccented = _COMBINING_ACCENT.sub("", normalize("NFD", self._prefix))
        spellings = {self._prefix, self._prefix.casefold(), unaccented, self._typed_prefix}
        spellings.add(surface.as_compared(self._prefix, self._analyzer))
        own = [term for term in self._analyzer.positions(self._typed_prefix)[:1] if term != GAP]
        shorter = self._shorter_stems(spellings, own)
        may_be_stop_word = any(word.startswith(self._prefix) for word in self._analyzer.stopwords)
        snapshot = self._sampler.snapshot
        longer = TermPool.of(snapshot, [*own, GAP] if may_be_stop_word else own, spellings)

        has_enough = longer.postings > _DOCUMENTS_GROUPED
        stem_effort = _STEM_EFFORT if has_enough else 1 / max(len(shorter), 2)
        stems = [TermPool.of(snapshot, [stem]) for stem in shorter if self._may_be_stem(stem)]
        return [
            _Source(longer, 1.0, may_be_stop_word),
            *(_Source(pool, stem_effort) for pool in stems),
        ]

    def _shorter_stems(self, spellings: set[str], own: list[str]) -> list[str]:
        """The commonest other terms with which a spelling of the prefix begins."""
        if self._analyzer.stemmer == "none":
            return []
        shortest = max(_SHORTEST_STEM, len(self._prefix) - _LONGEST_SUFFIX)
        lengths = range(shortest, len(self._prefix))
        stems = {spelling[:length] for spelling in spellings for length in lengths}
        # English stems turn a last y into i.
        stems |= {stem[:-1] + "i" for stem in stems if stem.endswith("y")}
        others = [
            stem for stem in stems if stem not in own and not stem.startswith(tuple(spellings))
        ]
        frequencies = zip(self._sampler.look_up(others).df.tolist(), others, strict=True)
        ranked = sorted(
            (-df, stem)
            for df, stem in frequencies
            if df and not self._sampler.is_widespread(stem, df)
        )
        return [stem for _, stem in ranked[:_SHORTER_STEMS]]

    def _may_be_stem(self, stem: str) -> bool:
        """Whether a word that begins with the prefix may have this stem, by the index's words."""
        snapshot = self._sampler.snapshot
        if not (snapshot.has(SPELLINGS) and self._prefix.isascii() and self._prefix.isalpha()):
            return True
        [numbers] = self._sampler.look_up([stem]).numbers
        for segment, number in zip(snapshot.segments, numbers[:, np.newaxis], strict=True):
            reader = segment.reader(SPELLINGS)
            words = reader.words.take(reader.of_terms(number)[0]).tolist()
            if any(word.startswith(self._prefix) or not word.isascii() for word in words):
                return True
        return False

    def _sample(self, candidates: Int64Array | None, source: _Source) -> Sample:
        """The documents to scan among the candidates, or among all if they are None."""
        sampler = self._sampler
        tokens = int(_TOKENS_SCANNED * source.effort)
        if source.pool and not source.has_stop_words and sampler.narrows(source.pool.postings):
            if candidates is None:
                candidates = sampler.live(source.pool.holders.addresses())
            elif len(candidates) > sampler.documents_in(tokens):
                candidates = candidates[source.pool.holders.has(sampler.snapshot, candidates)]
        return sampler.sample_of(candidates, tokens)

    def _groups(
        self, sample: Sample, sequence: list[str], source: _Source
    ) -> tuple[list[list[int]], float]:
        """The sample's matches by what comes next, likeliest first, and their share of all."""
        most = int(_DOCUMENTS_GROUPED * source.effort)
        # These documents may be longer than the average.
        tokens = int(2 * _TOKENS_SCANNED * source.effort)
        matches, next_terms = self._sampler.matching(sample, sequence, source.pool, most, tokens)
        # The commonest pairs of terms have groups of their own, so that they are surely read.
        firsts = Counter((first, GAP) for first, _ in next_terms)
        pairs = Counter(pair for pair in next_terms if pair[1] != GAP)
        leading = {pair for pair, count in (firsts + pairs).most_common(self._n) if count > 1}
        groups = defaultdict(list)
        for address, pair in zip(matches.addresses.tolist(), next_terms, strict=True):
            groups[pair if pair in leading else (pair[0], GAP)].append(address)
        # Of two terms that follow equally often, the commoner is the likelier to be meant.
        df = self._sampler.look_up([first for first, _ in groups]).df
        in_order = sorted(
            zip(groups.values(), df.tolist(), strict=True),
            key=lambda each: (len(each[0]), each[1]),
            reverse=True,
        )
        return [group for group, _ in in_order], matches.share

    def _read(
        self, context: str, groups: list[list[int]], most_read: float
    ) -> dict[Ending, tuple[int, float]]:
        """For each ending, how many documents were read with it, and how many they stand for.

        Each group has its share of `most_read`. The smaller groups are left once enough endings
        have been found that none of theirs could beat.
        """
        endings_in = self._finder_after(context)
        counts = Counter[Ending]()
        estimates: dict[Ending, float] = defaultdict(float)
        leaders: set[Ending] = set()
        characters_left = _CHARACTERS_READ
        grouped = sum(map(len, groups))
        for group in filter(None, groups):
            unbeaten = sum(estimates[ending] >= len(group) for ending in leaders)
            if characters_left < 0 or (unbeaten >= self._n and grouped > most_read):
                break
            quota = max(math.ceil(most_read * len(group) / grouped), _LEAST_READ_OF_GROUP)
            # Long documents are read sparingly, so that the first group does not use up all.
            reserve = characters_left - _CHARACTERS_READ * len(group) / grouped
            found = []
            for text in map(self._sampler.text, group[: quota * _TRIES]):
                found.append(endings_in(text))
                characters_left -= len(text)
                quota -= bool(found[-1])
                if characters_left < reserve or not quota:
                    break
            for ending in chain.from_iterable(found):
                counts[ending] += 1
                estimates[ending] += len(group) / len(found)
            leaders.update(endings[0] for endings in found if endings)
        return {ending: (count, estimates[ending]) for ending, count in counts.items()}

    def _finder_after(self, context: str) -> Callable[[str], list[Ending]]:
        """What lists the different endings that follow the context in a text."""
        analyzer = self._analyzer
        words = [*self._patterns.word.findall(surface.folded(context, analyzer)), self._prefix]
        phrase = [surface.as_compared(word, analyzer) for word in words]
        phrase[0] = context.removesuffix(context.lstrip("._")) + phrase[0]
        tie = context.removeprefix(context.rstrip("".join(_TIES)))
        is_underscored = _IN_UNDERSCORED_NAME.search(context) is not None

        def endings_in(stored_text: str) -> list[Ending]:
            text = surface.folded(stored_text, analyzer)
            ends = surface.find_phrase(surface.as_compared(text, analyzer), phrase, self._patterns)
            starts = (end - len(self._prefix) for end in ends)
            tied_alike = (start for start in starts if text.endswith(tie, 0, start))
            endings: list[Ending] = []
            for start in islice(tied_alike, _MATCHES_PER_DOCUMENT):
                endings += self._endings_from(text, start, is_underscored)
            return list(dict.fromkeys(endings))

        return endings_in

    def _endings_from(self, text: str, position: int, is_underscored: bool) -> Iterator[Ending]:
        """The text's next word, next two words and so on, but none that ends in a minor word.

        If the name that is being typed began with underscores, it also gets those that end it.
        """
        next_words = self._patterns.next_words.match(text, position)
        if next_words is None:
            return
        ending: Ending = ()
        for start, end in next_words.spans(1):
            joiner = text[position:start]
            if joiner.isspace():
                joiner = " "
            word = text[start:end]
            if is_underscored and (closing := _CLOSING_UNDERSCORES.match(text, end)):
                word += closing[0]
            ending = (*ending, joiner + word)
            position = end
            is_complete = word not in self._minor_words and not _REST_OF_NAME.match(text, end)
            # The prefix alone would add nothing to what has been typed.
            if is_complete and ending != (self._prefix,):
                yield ending


def _worth_offering(counts: Counter[Ending]) -> set[Ending]:
    """The endings to offer, given the number of documents that have each.

    The shortest way to go on is always offered. A longer one must be in several documents, and
    must not always be the beginning of one that is longer still.
    """
    offered: set[Ending] = set()
    absorbed: set[Ending] = set()
    for ending, count in counts.items():
        beginnings = [ending[:size] for size in range(1, len(ending)) if ending[:size] in counts]
        if count > 1 or not beginnings:
            offered.add(ending)
        absorbed.update(beginning for beginning in beginnings[1:] if counts[beginning] == count)
    return offered - absorbed
