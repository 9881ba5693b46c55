"""The nodes that some typed words stand for, in any syntax."""

from collections.abc import Sequence

from ir_lm.analysis import GAP
from ir_lm.analysis.function_words import QueryWord
from ir_lm.ranking.operators.nodes import Located, Ordered, Synonyms, Unordered, Word, without_gaps


def spellings_of(words: Sequence[QueryWord]) -> list[Located]:
    """A node for each word, and one for all the parts of a joined form, in either spelling."""
    nodes: list[Located] = []
    place = 0
    while place < len(words):
        joined = words[place].joined
        stop = place + (joined.parts if joined else 1)
        parts = [Word(word.term) for word in words[place:stop]]
        if joined is None:
            nodes += parts
        elif joined.is_exact or not without_gaps(parts):
            nodes.append(Word(joined.term))
        else:
            nodes.append(Synonyms((Word(joined.term), *window_of(Ordered, 1, parts))))
        place = stop
    return nodes


def window_of(
    kind: type[Ordered | Unordered], width: int, children: Sequence[Located]
) -> Sequence[Located]:
    """A window, or its only child. Stop words keep their places inside, but not at its ends."""
    places = [place for place, child in enumerate(children) if child != Word(GAP)]
    inner = children[places[0] : places[-1] + 1] if places else []
    return [kind(width, tuple(inner))] if len(inner) > 1 else inner
