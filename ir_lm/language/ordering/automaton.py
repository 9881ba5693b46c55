"""What a model says about one bag, as two small tables, so that a search needs no model.

There is a *column* for each distinct word of the bag, and a last one for the sentence's end. A
*state* is the longest end of the words so far that the model knows. Taking a word in a state adds
a `gain` to the score, and leads to a `target` state. For the bag {red, fish}, a bigram model gives
log probabilities such as these:

                         gain                    target
    state         red    fish   </s>       red   fish  </s>
    0  (empty)   -1.5   -1.2   -1.1         2     3     0
    1  <s>       -0.4   -1.9   -1.8         2     3     0
    2  red       -2.2   -0.5   -1.7         2     3     0
    3  fish      -2.3   -2.0   -0.3         2     3     0

From the start state, 1, `red fish` scores -0.4 - 0.5 - 0.3 = -1.2, and `fish red` scores
-1.9 - 2.3 - 1.7 = -5.9. A trigram model would also have states such as `<s> red` and `red fish`,
if its corpus has them. An automaton does not know which words are used up: the search sees to that.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ir_lm.arrays import Float32Array, Int32Array, Matrix

END_COLUMN = -1

IMPOSSIBLE = np.float32(-1e4)
"""Stands for the log of 0, so that orders still compare by how many such steps they take."""


class Automaton(NamedTuple):
    """The tables above, with a row for each state. State 0 is the empty context."""

    gain: Matrix[Float32Array]
    target: Matrix[Int32Array]
    start: int
    complete: bool
    """False if long contexts were left out to bound the memory."""


class BestPath(NamedTuple):
    """What a search finds."""

    columns: list[int]
    """The words in order."""
    score: float
    proven: bool
    """Whether no other path scores higher."""
    hypotheses: int
    """How many partial orders the search made."""


def combine_columns(automaton: Automaton, sequences: Sequence[Sequence[int]]) -> Automaton:
    """An automaton with one column for each sequence, which takes all its steps at once."""
    states = len(automaton.gain)
    gains = []
    targets = []
    for sequence in [*sequences, [END_COLUMN]]:
        gain = np.zeros(states, np.float32)
        reached = np.arange(states, dtype=np.int32)
        for column in sequence:
            gain += automaton.gain[reached, column]
            reached = automaton.target[reached, column]
        gains.append(gain)
        targets.append(reached)
    return automaton._replace(gain=np.stack(gains, axis=1), target=np.stack(targets, axis=1))
