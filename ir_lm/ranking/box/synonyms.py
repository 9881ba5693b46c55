"""Lists of synonyms, and finding their entries among a query's words."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from os import PathLike
from typing import NamedTuple, Self
from weakref import WeakKeyDictionary

from ir_lm.analysis import Analyzer
from ir_lm.errors import ParameterError
from ir_lm.formats.language.synonyms import SynonymRule, read_synonym_rules
from ir_lm.ranking.query.reader import QueryReader

Groups = Iterable[Iterable[str]] | Mapping[str, str | Iterable[str]]

_REMEMBERED = 8
"""How many lists that were given as plain values keep their analysis."""


class SynonymTable(NamedTuple):
    """A list of synonyms as one index analyses it."""

    alternatives: dict[tuple[str, ...], list[str]]
    """The texts that are searched for in place of an entry, by the entry's `key_of`."""
    longest: dict[str, int]
    """For each first term, the most terms that an entry has."""

    def stops(self, key: Sequence[str], start: int) -> list[int]:
        """Where each entry stops that starts at this place of a query's key, the longest first."""
        furthest = min(start + self.longest.get(key[start], 0), len(key))
        stops = range(furthest, start, -1)
        return [stop for stop in stops if tuple(key[start:stop]) in self.alternatives]


class SynonymList:
    """Words and phrases that a search takes for one another. Pass it as `synonyms=`.

    Parameters
    ----------
    groups
        Lists of entries that mean the same. Or a dict, in which a key also finds its values, but
        not the other way round. An entry may have several words.

    Examples
    --------
    >>> from ir_lm import Index, SynonymList
    >>> index = Index.build({"a": "hotels in New York", "b": "a new hotel", "c": "NYC by night"})
    >>> synonyms = SynonymList([["nyc", "new york"], ["tv", "television"]])
    >>> sorted(index.search("nyc", synonyms=synonyms).ids)
    ['a', 'c']
    """

    def __init__(self, groups: Groups = ()) -> None:
        self._rules = _rules_of(groups)
        self._tables = WeakKeyDictionary[QueryReader, SynonymTable]()

    @classmethod
    def read(cls, path: str | PathLike[str]) -> Self:
        """Read a file in the format of Solr and Elasticsearch.

        Parameters
        ----------
        path
            A file with a group on each line, as in `nyc, new york`. A line such as
            `laptop => laptop, notebook` searches for its right side in place of its left.

        Returns
        -------
        SynonymList
            Its synonyms.
        """
        return cls._of_rules(read_synonym_rules(path))

    @classmethod
    def _of_rules(cls, rules: tuple[SynonymRule, ...]) -> Self:
        synonyms = cls()
        synonyms._rules = rules
        return synonyms

    def _table(self, reader: QueryReader) -> SynonymTable:
        if reader not in self._tables:
            self._tables[reader] = _analysed(self._rules, reader.analyzer)
        return self._tables[reader]

    def __reduce__(self) -> tuple[object, ...]:
        return self._of_rules, (self._rules,)

    def __repr__(self) -> str:
        return f"<SynonymList of {len(self._rules):,} groups>"


SynonymsLike = SynonymList | Groups | str | PathLike[str]


def as_synonym_list(synonyms: SynonymsLike) -> SynonymList:
    """The list that a user gave, as it is at this moment: ready-made, as values, or as a file."""
    if isinstance(synonyms, SynonymList):
        return synonyms
    if isinstance(synonyms, str | PathLike):
        return _remembered(read_synonym_rules(synonyms))
    return _remembered(_rules_of(synonyms))


def table_for(synonyms: SynonymList, reader: QueryReader) -> SynonymTable:
    """The list as an index analyses it, which is worked out once."""
    return synonyms._table(reader)


def key_of(text: str, analyzer: Analyzer) -> tuple[str, ...]:
    """What is compared of a text: a term for each position, with `.NET` apart from `net`."""
    if analyzer.tokenizer_name or text.replace(" ", "").isalnum():
        return tuple(analyzer.positions(text))
    return tuple(
        word.joined.term if word.joined and word.joined.is_exact else word.term
        for word in analyzer.typed_words(text)
    )


_remembered = lru_cache(_REMEMBERED)(SynonymList._of_rules)


def _rules_of(groups: Groups) -> tuple[SynonymRule, ...]:
    if not isinstance(groups, Mapping):
        return tuple(SynonymRule(group, group) for group in map(_entries, _listed(groups)))
    rules = []
    for key, values in groups.items():
        others = [values] if isinstance(values, str) else _listed(values)
        rules.append(SynonymRule((key,), _entries([key, *others])))
    return tuple(rules)


def _listed(values: object) -> tuple[object, ...]:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise ParameterError(
            f"synonyms come in groups, as in [['tv', 'television']]; {values!r:.60} is not a list"
        )
    return tuple(values)


def _entries(group: object) -> tuple[str, ...]:
    entries = []
    for entry in _listed(group):
        if not isinstance(entry, str):
            raise ParameterError(f"a synonym is a word or a phrase, and not {entry!r:.60}")
        entries.append(entry)
    return tuple(entries)


def _analysed(rules: Sequence[SynonymRule], analyzer: Analyzer) -> SynonymTable:
    # One call for all the entries, which leaves each of them only a look-up.
    analyzer.positions_of_many([entry for rule in rules for entry in rule.typed])
    table = SynonymTable({}, {})
    for typed, sought in rules:
        for key in {key_of(entry, analyzer) for entry in typed}:
            if any(key):
                table.alternatives.setdefault(key, []).extend(sought)
                table.longest[key[0]] = max(table.longest.get(key[0], 0), len(key))
    return table
