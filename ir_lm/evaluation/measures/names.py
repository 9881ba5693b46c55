"""Measures by name: `nDCG@10` and `P(rel=2)@5` as in ir_measures, or `map` as in trec_eval.

A name is a family, then any parameters in brackets, then any cutoff. To add a measure, write its
formula in `formulas` and give it a line in `_FAMILIES`.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import exp, fsum, log
from typing import Any, Literal

from ir_lm.errors import ParameterError
from ir_lm.evaluation.measures import formulas
from ir_lm.evaluation.measures.formulas import RECALL_LEVELS, Outcome
from ir_lm.evaluation.measures.parameters import in_brackets, read_parameters, write_parameters
from ir_lm.evaluation.measures.trec_eval import by_trec_eval

DEFAULT_MEASURES = ("AP", "nDCG@10", "RR", "P@5", "P@10", "R@10", "R@100", "R@1000", "F@10")

MeasureNames = str | Iterable[object] | None
"""One text that names measures, or a list of names or of ir_measures' objects."""

Average = Literal["mean", "sum", "geometric"]
_GEOMETRIC_FLOOR = 1e-5
"""As in trec_eval, so that one query with the value 0 does not make a geometric mean 0."""


@dataclass(frozen=True)
class Measure:
    """A formula with its cutoff and parameters, and the way that it is averaged over queries."""

    name: str
    of: Callable[[Outcome], float] = field(compare=False, repr=False)
    """Gives the value for one query."""
    average: Average = "mean"
    level: float | None = None
    """Its own relevance level, if its name gives one."""
    judged_only: bool = False
    """Whether unjudged documents are first taken out of the results."""

    def additive(self, values: Iterable[float]) -> list[float]:
        """The values on the scale on which they are averaged, and so are tested."""
        if self.average == "geometric":
            return [log(max(value, _GEOMETRIC_FLOOR)) for value in values]
        return list(values)

    def summarize(self, values: Iterable[float]) -> float:
        """The figure for a set of queries, from the value of each."""
        terms = self.additive(values)
        if self.average == "sum":
            return round(sum(terms))
        mean = fsum(terms) / len(terms)
        return exp(mean) if self.average == "geometric" else mean


@dataclass(frozen=True)
class _Family:
    """The measures that share a formula, such as P@5 and P@10."""

    formula: Callable[..., float]
    cutoff: Literal["none", "optional", "rank", "recall"] = "none"
    """What follows the @: nothing, perhaps a rank, always a rank, or always a level of recall."""
    parameters: tuple[str, ...] = ("rel", "judged_only")
    average: Average = "mean"


_WITH_BETA = ("rel", "judged_only", "beta")
_WITH_GAINS = ("rel", "judged_only", "gains")
_FAMILIES = {
    "AP": _Family(formulas.average_precision, "optional"),
    "P": _Family(formulas.precision, "rank"),
    "R": _Family(formulas.recall, "rank"),
    "F": _Family(formulas.f_measure, "rank", _WITH_BETA),
    "nDCG": _Family(formulas.ndcg, "optional", ("dcg", "gains", "judged_only")),
    "ERR": _Family(formulas.expected_reciprocal_rank, "optional", ("max_grade", "judged_only")),
    "RR": _Family(formulas.reciprocal_rank, "optional"),
    "Rprec": _Family(formulas.r_precision),
    "Bpref": _Family(formulas.bpref),
    "Success": _Family(formulas.success, "rank"),
    "Judged": _Family(formulas.judged_share, "optional", ()),
    "IPrec": _Family(formulas.interpolated_precision, "recall"),
    "SetP": _Family(formulas.precision),
    "SetR": _Family(formulas.recall),
    "SetF": _Family(formulas.f_measure, "none", _WITH_BETA),
    "SetAP": _Family(formulas.set_average_precision),
    "NumQ": _Family(formulas.query_count, parameters=(), average="sum"),
    "NumRet": _Family(formulas.retrieved_count, average="sum"),
    "NumRel": _Family(formulas.relevant_count, average="sum"),
    "NumRelRet": _Family(Outcome.found, average="sum"),
    "GMAP": _Family(formulas.average_precision, average="geometric"),
    "gm_bpref": _Family(formulas.bpref, average="geometric"),
    "11pt_avg": _Family(formulas.eleven_point_average, "none", ("rel", "judged_only", "levels")),
    "rbp": _Family(formulas.rank_biased_precision, parameters=("p",)),
    "rbp_resid": _Family(formulas.rank_biased_residual, parameters=("p",)),
    "unj": _Family(formulas.unjudged_share, "rank", ()),
    "utility": _Family(formulas.utility, "none", ("rel", "judged_only", "weights")),
    "relative_P": _Family(partial(by_trec_eval, "relative_P"), "rank"),
    "Rprec_mult": _Family(partial(by_trec_eval, "Rprec_mult"), "recall"),
    "num_nonrel_judged_ret": _Family(partial(by_trec_eval, "num_nonrel_judged_ret"), average="sum"),
    "infAP": _Family(partial(by_trec_eval, "infAP")),
    "binG": _Family(partial(by_trec_eval, "binG")),
    "G": _Family(partial(by_trec_eval, "G"), parameters=_WITH_GAINS),
    "ndcg_rel": _Family(partial(by_trec_eval, "ndcg_rel"), parameters=_WITH_GAINS),
    "Rndcg": _Family(partial(by_trec_eval, "Rndcg"), parameters=_WITH_GAINS),
    "set_relative_P": _Family(partial(by_trec_eval, "set_relative_P")),
}
# Each family by its name in lower case, and by the names that trec_eval and papers give it.
_SPELLINGS = {name.lower(): name for name in _FAMILIES} | {
    "map": "AP",
    "map_cut": "AP",
    "precision": "P",
    "recall": "R",
    "f1": "F",
    "ndcg_cut": "nDCG",
    "mrr": "RR",
    "recip_rank": "RR",
    "r-precision": "Rprec",
    "iprec_at_recall": "IPrec",
    "set_p": "SetP",
    "set_recall": "SetR",
    "set_f": "SetF",
    "set_map": "SetAP",
    "num_q": "NumQ",
    "num_ret": "NumRet",
    "num_rel": "NumRel",
    "num_rel_ret": "NumRelRet",
    "gm_map": "GMAP",
}

# What trec_eval prints for a family that is named without a cutoff.
_USUAL_RANKS = (5, 10, 15, 20, 30, 100, 200, 500, 1000)
_USUAL_CUTOFFS: Mapping[str, tuple[float, ...]] = {
    "Success": (1, 5, 10),
    "unj": (5, 10, 20),
    "IPrec": RECALL_LEVELS,
    "Rprec_mult": tuple(fifths / 5 for fifths in range(1, 11)),
}
_CUTOFF_SPELLINGS = {"none": "", "optional": "[@k]", "rank": "@k", "recall": "@x"}
_GROUPS = {
    "official": "NumQ NumRet NumRel NumRelRet AP GMAP Rprec Bpref RR IPrec P",
    "set": "NumQ NumRet NumRel NumRelRet utility SetP set_relative_P SetR SetAP SetF",
    "all_trec": " ".join([*(name for name in _FAMILIES if name != "ERR"), "map_cut", "ndcg_cut"]),
}


_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,12})?"
_MEASURE = re.compile(
    r"(?P<family>[\w-]{1,40}?)"
    r"(?:\((?P<parameters>[^()]{0,200})\))?"
    rf"(?:[@_.](?P<cutoffs>{_NUMBER}(?:,{_NUMBER})*))?"
)
# The name of one measure in a text that has several, parted by white space or commas.
_WORD = re.compile(
    r"""(?:
        \([^()]*\)                  # Brackets may hold anything.
        | ,(?=-?[0-9]+(?![0-9]*pt)) # A comma belongs to P.5,10, but not to AP,11pt_avg.
        | [^\s,]
    )+""",
    re.VERBOSE,
)


def parse_measures(names: MeasureNames = None) -> list[Measure]:
    """The named measures, each once. The objects of ir_measures are taken by their names."""
    if names is None:
        names = DEFAULT_MEASURES
    is_several = isinstance(names, Iterable) and not isinstance(names, str)
    measures: list[Measure] = []
    for name in names if is_several else [names]:
        if isinstance(name, Measure):
            measures.append(name)
            continue
        for word in _WORD.findall(str(name)):
            measures += _parse_word(word)
    if not measures:
        raise ParameterError("name at least one measure, such as AP or nDCG@10")
    return list(dict.fromkeys(measures))


def parse_measure(name: object) -> Measure:
    """The one measure that a name stands for."""
    first, *others = parse_measures([name])
    if others:
        raise ParameterError(f"{name} names several measures; choose one, such as {first.name}")
    return first


def _parse_word(word: str) -> list[Measure]:
    """The measures of one word, which names several if it is a group or has several cutoffs."""
    if word in _GROUPS:
        return parse_measures(_GROUPS[word])
    match = _MEASURE.fullmatch(in_brackets(word))
    if match is None or match["family"].lower() not in _SPELLINGS:
        valid = [name + _CUTOFF_SPELLINGS[family.cutoff] for name, family in _FAMILIES.items()]
        raise ParameterError.unknown("measure", word, [*valid, *_GROUPS])
    spelling = match["family"].lower()
    name = _SPELLINGS[spelling]
    parameters = read_parameters(word, name, match["parameters"] or "", _FAMILIES[name].parameters)
    if match["cutoffs"]:
        cutoffs = [_parse_cutoff(word, name, text) for text in match["cutoffs"].split(",")]
    elif _FAMILIES[name].cutoff in ("rank", "recall") or spelling.endswith("_cut"):
        cutoffs = list(_USUAL_CUTOFFS.get(name, _USUAL_RANKS))
    else:
        return [_measure(name, parameters, None)]
    return [_measure(name, parameters, cutoff) for cutoff in cutoffs]


def _parse_cutoff(word: str, name: str, text: str) -> float:
    kind = _FAMILIES[name].cutoff
    if kind == "none":
        raise ParameterError(f"measure {word!r}: {name} takes no cutoff")
    if kind == "recall":
        if name == "IPrec" and float(text) > 1:
            raise ParameterError(f"measure {word!r}: a recall level is between 0 and 1")
        return float(text)
    if not text.isdigit() or int(text) == 0:
        raise ParameterError(f"measure {word!r}: the cutoff must be a whole number from 1")
    return int(text)


def _measure(name: str, parameters: Mapping[str, Any], cutoff: float | None) -> Measure:
    """The member of a family that has these parameters and this cutoff."""
    # These three decide which outcome the formula is given, and the rest are its own.
    keywords = dict(parameters)
    level = keywords.pop("rel", None)
    judged_only = keywords.pop("judged_only", False)
    gains = keywords.pop("gains", None)
    family = _FAMILIES[name]
    if name == "NumRet" and level:
        # With a relevance level, ir_measures counts only the relevant documents retrieved.
        family = _FAMILIES["NumRelRet"]
    formula = partial(family.formula, **keywords)
    of = partial(_value, formula, cutoff, gains)
    return Measure(_standard_name(name, parameters, cutoff), of, family.average, level, judged_only)


def _value(
    formula: Callable[..., float],
    cutoff: float | None,
    gains: Mapping[float, float] | None,
    outcome: Outcome,
) -> float:
    if gains:
        outcome = Outcome(outcome.results.regraded(gains), outcome.level)
    return formula(outcome) if cutoff is None else formula(outcome, cutoff)


def _standard_name(name: str, parameters: Mapping[str, Any], cutoff: float | None) -> str:
    """The name as ir_measures writes it."""
    if parameters:
        name += f"({write_parameters(parameters)})"
    return name if cutoff is None else f"{name}@{cutoff}"
