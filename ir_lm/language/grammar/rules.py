"""A grammar's rules: estimating them from trees, and checking that they make a distribution."""

from collections import Counter
from collections.abc import Iterable

from ir_lm.errors import InputError
from ir_lm.formats.language.grammars import Rule, Symbol, Tree

MAX_SYMBOLS = 2000
MAX_RULE_LENGTH = 100

_SUM_TOLERANCE = 0.01 + 1e-9
"""How far from 1 a symbol's probabilities may sum. Three rules of 0.33 just pass."""

_ROUNDING_ERROR = 1e-12

RulesBySymbol = dict[str, list[Rule]]
"""The rules under their left sides, the start symbol first."""


def estimate_rules(trees: Iterable[Tree]) -> list[Rule]:
    """The rules that the trees use, each with its share of the uses of its left side.

    If the trees have different roots, a new start symbol chooses among those.
    """
    roots = Counter[str]()
    symbol_uses = Counter[str]()
    rule_uses = Counter[tuple[str, tuple[Symbol, ...]]]()
    for tree in trees:
        roots[tree.label] += 1
        for node in tree.walk():
            if isinstance(node, Tree):
                symbol_uses[node.label] += 1
                rule_uses[node.label, tuple(map(_symbol_of, node.children))] += 1
    rules = [
        Rule(left, right, uses / symbol_uses[left]) for (left, right), uses in rule_uses.items()
    ]
    if len(roots) < 2:
        return rules

    start = "ROOT"
    while start in symbol_uses:
        start += "^"
    openings = [Rule(start, (Symbol(root),), uses / roots.total()) for root, uses in roots.items()]
    return openings + rules


def _symbol_of(child: Tree | str) -> Symbol:
    return Symbol(child.label) if isinstance(child, Tree) else Symbol(child, is_word=True)


def checked_rules(rules: Iterable[Rule]) -> RulesBySymbol:
    """The rules that have any probability, or an `InputError` that says what is wrong with them."""
    given: RulesBySymbol = {}
    for rule in rules:
        given.setdefault(rule.left, []).append(rule)
    by_symbol = {left: _as_distribution(left, choices) for left, choices in given.items()}
    if not by_symbol:
        raise InputError("there are no rules")
    if len(by_symbol) > MAX_SYMBOLS:
        raise InputError(f"{len(by_symbol):,} symbols are over the limit of {MAX_SYMBOLS:,}")
    for left in by_symbol:
        _check_right_sides(left, by_symbol)
    _check_every_symbol_ends(by_symbol)
    return by_symbol


def _as_distribution(left: str, choices: list[Rule]) -> list[Rule]:
    """One symbol's rules, without the impossible ones, and with a sum of at most 1."""
    total = sum(rule.probability for rule in choices)
    if not abs(total - 1) <= _SUM_TOLERANCE:
        raise InputError(f"the probabilities of the rules for {left} sum to {total:g}, not 1")
    # With a sum above 1, the derivations of a recursive rule could add up to infinity.
    scale = total if total > 1 + _ROUNDING_ERROR else 1.0
    possible = [
        rule._replace(probability=rule.probability / scale)
        for rule in choices
        if rule.probability > 0
    ]
    if len(possible) > 1 and max(rule.probability for rule in possible) == 1:
        raise InputError(f"one rule for {left} leaves no probability for the others")
    return possible


def _check_right_sides(left: str, by_symbol: RulesBySymbol) -> None:
    right_sides = [rule.right for rule in by_symbol[left]]
    if len(set(right_sides)) < len(right_sides):
        raise InputError(f"a rule for {left} is given twice")
    if max(map(len, right_sides)) > MAX_RULE_LENGTH:
        raise InputError(f"a rule for {left} is over the limit of {MAX_RULE_LENGTH} symbols")
    for right in right_sides:
        for name, is_word in right:
            if not is_word and name not in by_symbol:
                raise InputError(f"{name} has no rules; if it is a word, write it as '{name}'")


def _check_every_symbol_ends(by_symbol: RulesBySymbol) -> None:
    """A symbol ends if one of its rules has only words and symbols that end."""
    in_doubt = dict(by_symbol)

    def ends(rule: Rule) -> bool:
        return all(is_word or name not in in_doubt for name, is_word in rule.right)

    while in_doubt:
        ending = [left for left, choices in in_doubt.items() if any(map(ends, choices))]
        if not ending:
            raise InputError(f"{next(iter(in_doubt))} never leads to words alone")
        for left in ending:
            del in_doubt[left]
