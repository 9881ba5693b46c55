"""From what was typed into a search box to its scoring function.

Signs decide only which documents may be returned. The score is the sum over all that is not
excluded: bare words as plain text has them, and each phrase, prefix or group of synonyms as one
more word.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

from ir_lm.analysis import GAP
from ir_lm.analysis.function_words import QueryWord
from ir_lm.arrays import Int64Array
from ir_lm.options import option
from ir_lm.ranking.box.conditions import Conditions
from ir_lm.ranking.box.search_box import CHARACTERS_READ, BoxQuery, SearchBox
from ir_lm.ranking.box.syntax import EXCLUDED, Group, Operand, Stretch
from ir_lm.ranking.box.targets import Target, TargetFinder, phrase_of, tidy_prefix
from ir_lm.ranking.operators.any_word import belief_in_any, can_be_bounded
from ir_lm.ranking.operators.nodes import Ordered, words_in
from ir_lm.ranking.query.reading import OmittedWords, Reading
from ir_lm.ranking.scorer.clauses import Clause, Matches
from ir_lm.ranking.scorer.collocations import with_collocations
from ir_lm.ranking.scorer.function import ScoringFunction
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.storage.segment.spellings import SPELLINGS

MOST_PREFIXES = 32
"""Each may match every document. Any further ones are read as whole words."""


def compile_boxed(box: SearchBox, query: BoxQuery, blank: ScoringFunction) -> ScoringFunction:
    """The scoring function of a query, made from one that has no words yet."""
    return _BoxCompiler(box, query, blank).function()


class _BoxCompiler:
    """Gathers what one query looks for, and what of that it scores."""

    def __init__(self, box: SearchBox, query: BoxQuery, blank: ScoringFunction) -> None:
        self._box = box
        self._reader = box.reader
        self._query = query
        self._blank = blank
        self._finder = TargetFinder(box.snapshot, blank.scanner, box.reader.analyzer)
        self._remarks: list[str] = []
        if query.is_cut:
            self._remarks.append(f"only the first {CHARACTERS_READ:,} characters were read")
        self._prefixes: set[Target] = set()
        self._needed: dict[Stretch, list[Target]] = {}
        """What a document may have of each stretch: one target, or one for each bare word."""
        self._scored: list[tuple[Target, str]] = []
        """All but the bare words, each as it was typed."""
        self._stop_words: list[str] = []

    def function(self) -> ScoringFunction:
        reading = self._read_stretches()
        weights = reading.weights()
        clauses = []
        absent = []
        marked = []
        for (target, typed), times in Counter(self._scored).items():
            if target.term:
                weights[target.term] = weights.get(target.term, 0) + times
                continue
            terms = self._finder.words_of(target)
            if can_be_bounded(self._blank, terms):
                belief = belief_in_any(self._blank, target, terms)
            else:
                matches, terms = self._finder.find(target)
                belief = self._blank.belief_in(target, matches)
            if belief:
                in_field = None if target.field else partial(self._matches_in, target)
                clause = Clause(str(target), "operator", float(times), belief, in_field=in_field)
                clauses.append(clause)
                marked += terms
            else:
                absent.append((target, typed))

        bag = self._blank.bag_of(weights)
        known = set(bag.words)
        unknown = [term for term in weights if term not in known]
        absent += [pair for pair in self._scored if pair[0].term and pair[0].term not in known]
        asked = list(reading.positions) if any(word.typed for word in reading.words) else []
        for target, _ in self._scored:
            asked += [term for pattern in target.patterns[:1] for term in words_in(pattern)]
        conditions = Conditions(self._holders, self._blank.match_all)
        function = replace(
            self._blank,
            document_filter=conditions.narrowed(self._blank.document_filter, self._query.tree),
            bag=bag,
            asked=tuple(asked),
            ordered=not self._scored,
            unknown=tuple(dict.fromkeys([*unknown, *(str(target) for target, _ in absent)])),
            find_left_out=partial(
                _left_out, reading, unknown, self._stop_words, [typed for _, typed in absent]
            ),
            joined=tuple(word.joined.term for word in reading.words if word.joined),
            marked=tuple(marked),
            remarks=tuple(dict.fromkeys(self._remarks)),
            clauses=tuple(clauses),
        )
        return with_collocations(function, reading.collocations)

    def _matches_in(self, target: Target, field: str) -> Matches:
        return self._finder.find(target._replace(field=field)).matches

    def _read_stretches(self) -> Reading:
        """Find the targets of every stretch. Gives the reading of the bare words that are left."""
        words: list[QueryWord] = []
        starts = {}
        for operand, is_scored in _leaves(self._query.tree, is_scored=True):
            stretch = operand.body
            assert isinstance(stretch, Stretch), "a leaf is a stretch"
            if is_scored and operand.is_bare:
                start = len(words)
                words += self._reader.words(self._typed(stretch))
                starts[stretch] = range(start, len(words))
            else:
                self._read_whole(stretch, is_scored)
                # To the rules it is one more word, which is nobody's neighbour.
                words.append(QueryWord("", GAP))

        kept = [term != GAP for term in self._reader.reading_of(words).positions]
        if not self._scored and all(word.is_function_word for word in words if word.typed):
            # With nothing else to find, as in `for -while`, function words are what is meant.
            kept = [word.term != GAP for word in words]
        for stretch, places in starts.items():
            self._read_bare(stretch, words, kept, places)
        return Reading(words, kept)

    def _read_whole(self, stretch: Stretch, is_scored: bool) -> None:
        """Note the one target of a stretch to which an operator applies."""
        typed = self._typed(stretch)
        target = self._prefix(stretch) if stretch.kind == "prefix" else None
        if target:
            typed += "*"
        else:
            words = self._reader.words(typed)
            target = Target(phrase_of(words), field=stretch.field)
            for start, stop, synonyms in self._box.synonym_spans(typed):
                if stretch.kind != "phrase" and (start, stop) == (0, len(words)):
                    target = self._any_of(synonyms, stretch.field)
            if not target.patterns:
                self._stop_words += [word.typed for word in words]
                self._needed[stretch] = []
                return
            self._note_order(target)
        self._needed[stretch] = [target]
        if is_scored:
            self._scored.append((target, f"{stretch.field}:{typed}" if stretch.field else typed))

    def _read_bare(
        self, stretch: Stretch, words: list[QueryWord], kept: list[bool], places: range
    ) -> None:
        """Note the targets of some bare words. Those that have synonyms are blanked in `words`."""
        needed = self._needed[stretch] = []
        edges = set(_edges(words, places))
        done = places.start
        for first, last, synonyms in self._box.synonym_spans(self._typed(stretch)):
            start = places.start + first
            stop = places.start + last
            entry = words[start:stop]
            is_whole = start >= done and edges.issuperset((start, stop))
            # The "it" of a question is not the IT of a list, and a quotation is meant as it stands.
            if is_whole and any(kept[start:stop]) and not any(word.quotation > 0 for word in entry):
                target = self._any_of(synonyms, None)
                if target.patterns:
                    self._note_order(target)
                    needed.append(target)
                    self._scored.append((target, " ".join(word.typed for word in entry)))
                    words[start:stop] = [QueryWord("", GAP)] * len(entry)
                    done = stop

        for start, stop in pairwise(sorted(edges)):
            patterns = phrase_of(words[start:stop])
            if patterns and (kept[start] or words[start].joined):
                needed.append(Target(patterns))

    def _prefix(self, stretch: Stretch) -> Target | None:
        prefix = tidy_prefix(self._typed(stretch), self._reader.analyzer)
        if prefix is None:
            return None
        target = Target(prefix=prefix, field=stretch.field)
        if target not in self._prefixes and len(self._prefixes) == MOST_PREFIXES:
            self._remarks.append(f"prefixes after the first {MOST_PREFIXES} were read as words")
            return None
        self._prefixes.add(target)
        if self._reader.analyzer.stemmer != "none" and not self._box.snapshot.has(SPELLINGS):
            self._remarks.append("this index keeps no whole words, so prefixes match its stems")
        return target

    def _any_of(self, texts: Iterable[str], field: str | None) -> Target:
        patterns = {pattern for text in texts for pattern in phrase_of(self._reader.words(text))}
        return Target(tuple(sorted(patterns, key=str)), field=field)

    def _note_order(self, target: Target) -> None:
        """Say so if the target has a phrase, and the index cannot tell the order of words."""
        has_phrase = any(isinstance(pattern, Ordered) for pattern in target.patterns)
        if has_phrase and not self._box.snapshot.has(POSITIONS):
            minimal = option("minimal", True)
            self._remarks.append(f"in a {minimal} index, a phrase's words may stand anywhere")

    def _typed(self, stretch: Stretch) -> str:
        return self._query.text[stretch.start : stretch.end]

    def _holders(self, stretch: Stretch) -> list[Int64Array]:
        return [self._finder.find(target).matches.addresses for target in self._needed[stretch]]


def _leaves(group: Group, *, is_scored: bool) -> Iterator[tuple[Operand, bool]]:
    """Each operand that is a stretch, and whether it is scored, which nothing excluded is."""
    for operand in group.operands:
        is_wanted = is_scored and operand.sign != EXCLUDED
        if isinstance(operand.body, Group):
            yield from _leaves(operand.body, is_scored=is_wanted)
        else:
            yield operand, is_wanted


def _edges(words: Sequence[QueryWord], places: range) -> Iterator[int]:
    """The places before, between and after some words, but for those inside a joined form."""
    place = places.start
    while place < places.stop:
        yield place
        joined = words[place].joined
        place += joined.parts if joined else 1
    yield places.stop


def _left_out(
    reading: Reading, unknown: list[str], stop_words: list[str], absent: list[str]
) -> OmittedWords:
    """What is not scored, as it was typed. A word that stands for a target has no text."""
    bare = reading.left_out(frozenset(unknown))
    common = tuple(dict.fromkeys(filter(None, [*bare.common, *stop_words])))
    return OmittedWords(common, tuple(dict.fromkeys([*bare.unknown, *absent])))
