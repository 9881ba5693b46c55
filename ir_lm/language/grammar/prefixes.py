"""A grammar's next word, from the prefix probabilities of Jelinek and Lafferty (1991).

Call a symbol *expected* at a position if a derivation gives the words before that position, and has
this symbol begin there. It comes to be expected in one of two ways: as the second child of a rule
whose first child has just ended, or as the *left corner* (the first child, or its first child, and
so on) of another expected symbol. The next word is given by a symbol that is expected at the end.
"""

from collections.abc import Callable, Sequence

import numpy as np

from ir_lm.arrays import Float64Array
from ir_lm.language.grammar.binary import START_SYMBOL, BinaryGrammar
from ir_lm.language.grammar.chart import ParseChart, span_cell


def next_word_weights(
    grammar: BinaryGrammar, words: Sequence[str]
) -> tuple[dict[str, float], float]:
    """Weights in proportion to the probability of each next word, and of the sentence's end."""
    chart = ParseChart(grammar, words, grammar.inside)
    expected = _expected_after(grammar, chart, len(words))
    # Dividing by the largest keeps the probabilities of a long sentence from underflowing.
    log_scale = max(expected.max(), chart.logprob)
    if log_scale == -np.inf:
        return {}, 0.0
    symbol_weights = np.exp(expected - log_scale).tolist()
    word_weights = {
        word: sum(symbol_weights[symbol] * probability for symbol, probability in entries.items())
        for word, entries in grammar.lexicon.items()
    }
    return word_weights, float(np.exp(chart.logprob - log_scale))


def _expected_after(grammar: BinaryGrammar, chart: ParseChart, words: int) -> Float64Array:
    """The log probability with which each symbol is expected after the chart's words."""
    with_left_corners = _left_corner_closure(grammar)
    expected: list[Float64Array] = []
    for position in range(words + 1):
        beginning = np.full(grammar.size, -np.inf)
        if position == 0:
            beginning[START_SYMBOL] = 0.0
        for start in range(position):
            first_child = chart.cells[span_cell(start, position)][grammar.first]
            by_rule = expected[start][grammar.parent] + first_child + grammar.logprob
            np.logaddexp.at(beginning, grammar.second, by_rule)

        log_scale = beginning.max() if beginning.max() > -np.inf else 0.0
        # Rounding in the solver can turn a zero into a tiny negative number.
        weights = np.maximum(with_left_corners(np.exp(beginning - log_scale)), 0)
        with np.errstate(divide="ignore"):
            expected.append(np.log(weights) + log_scale)
    return expected[-1]


def _left_corner_closure(grammar: BinaryGrammar) -> Callable[[Float64Array], Float64Array]:
    """A function that passes each symbol's weight on to its left corners, however deep.

    If L[b, a] is the probability that b is the first child of a, it multiplies by (I − L)⁻¹.
    """
    # SciPy is slow to load, and nothing else about a grammar needs it.
    from scipy import sparse
    from scipy.sparse.linalg import splu

    unary_parents, unary_children = np.nonzero(grammar.unary)
    parents = np.append(grammar.parent, unary_parents)
    first_children = np.append(grammar.first, unary_children)
    probabilities = np.append(np.exp(grammar.logprob), grammar.unary[unary_parents, unary_children])
    shape = (grammar.size, grammar.size)
    left_corner = sparse.csc_array((probabilities, (first_children, parents)), shape=shape)
    factors = splu(sparse.csc_array(sparse.eye_array(grammar.size) - left_corner))
    solve: Callable[[Float64Array], Float64Array] = factors.solve
    return solve
