"""Measures by name: `nDCG@10` and `P(rel=2)@5` as in ir_measures, or `map` as in trec_eval."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from math import exp, fsum, inf, log
from typing import Any, Literal

from ir_lm.errors import ParameterError
from ir_lm.evaluation.measures import formulas
from ir_lm.evaluation.measures.formulas import RECALL_LEVELS, Outcome
from ir_lm.evaluation.measures.trec_eval import by_trec_eval

DEFAULT_MEASURES = ("AP", "nDCG@10", "RR", "P@5", "P@10", "R@10", "R@100", "R@1000", "F@10")

Average = Literal["mean", "sum", "geometric"]
_GEOMETRIC_FLOOR = 1e-5


@dataclass(frozen=True)
class Measure:
    name: str
    of: Callable[[Outcome], float] = field(compare=False, repr=False)
    average: Average = "mean"
    level: int | None = None
    judged_only: bool = False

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
    formula: Callable[..., float]
    cutoff: Literal["none", "optional", "rank", "recall"] = "none"
    parameters: tuple[str, ...] = ("rel", "judged_only")
    average: Average = "mean"


def _rare(name: str) -> Callable[..., float]:
    def formula(outcome: Outcome, cutoff: float | None = None) -> float:
        return by_trec_eval(name if cutoff is None else f"{name}_{cutoff}", outcome)

    return formula


_WEIGHTED = ("rel", "judged_only", "beta")
_FAMILIES = {
    "AP": _Family(formulas.average_precision, "optional"),
    "P": _Family(formulas.precision, "rank"),
    "R": _Family(formulas.recall, "rank"),
    "F": _Family(formulas.f_measure, "rank", _WEIGHTED),
    "nDCG": _Family(formulas.ndcg, "optional", ("dcg", "judged_only")),
    "RR": _Family(formulas.reciprocal_rank, "optional"),
    "Rprec": _Family(formulas.r_precision),
    "Bpref": _Family(formulas.bpref),
    "Success": _Family(formulas.success, "rank"),
    "Judged": _Family(formulas.judged_share, "optional", ()),
    "IPrec": _Family(formulas.interpolated_precision, "recall"),
    "SetP": _Family(formulas.precision),
    "SetR": _Family(formulas.recall),
    "SetF": _Family(formulas.f_measure, "none", _WEIGHTED),
    "SetAP": _Family(formulas.set_average_precision),
    "NumQ": _Family(lambda outcome: 1, parameters=(), average="sum"),
    "NumRet": _Family(lambda outcome: outcome.ranking.length, average="sum"),
    "NumRel": _Family(lambda outcome: outcome.relevant, average="sum"),
    "NumRelRet": _Family(Outcome.found, average="sum"),
    "GMAP": _Family(formulas.average_precision, average="geometric"),
    "gm_bpref": _Family(formulas.bpref, average="geometric"),
    "11pt_avg": _Family(formulas.eleven_point_average),
    "rbp": _Family(formulas.rank_biased_precision, parameters=("p",)),
    "rbp_resid": _Family(formulas.rank_biased_residual, parameters=("p",)),
    "unj": _Family(formulas.unjudged_share, "rank", ()),
    "relative_P": _Family(_rare("relative_P"), "rank"),
    "Rprec_mult": _Family(_rare("Rprec_mult"), "recall"),
    "num_nonrel_judged_ret": _Family(_rare("num_nonrel_judged_ret"), average="sum"),
    **{
        name: _Family(_rare(name))
        for name in ("infAP", "utility", "binG", "G", "ndcg_rel", "Rndcg", "set_relative_P")
    },
}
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
_DEPTHS = (5, 10, 15, 20, 30, 100, 200, 500, 1000)
_USUAL_CUTOFFS: Mapping[str, tuple[float, ...]] = {
    "Success": (1, 5, 10),
    "unj": (5, 10, 20),
    "IPrec": RECALL_LEVELS,
    "Rprec_mult": tuple(fifths / 5 for fifths in range(1, 11)),
}
_GROUPS = {
    "official": "NumQ NumRet NumRel NumRelRet AP GMAP Rprec Bpref RR IPrec P",
    "set": "NumQ NumRet NumRel NumRelRet utility SetP set_relative_P SetR SetAP SetF",
    "all_trec": " ".join([*_FAMILIES, "map_cut", "ndcg_cut"]),
}

_PARAMETERS: Mapping[str, tuple[Callable[[str], Any], Callable[[Any], bool], str]] = {
    "rel": (int, lambda level: level >= 1, "a whole number from 1"),
    "beta": (float, lambda beta: 0 < beta < inf, "above 0"),
    "p": (float, lambda p: 0 < p < 1, "between 0 and 1"),
    "dcg": (str, ("log2", "exp-log2").__contains__, "log2 or exp-log2"),
    "judged_only": (
        lambda text: {"true": True, "false": False}.get(text.lower()),
        lambda flag: flag is not None,
        "True or False",
    ),
}

_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,12})?"
_MEASURE = re.compile(
    rf"(?P<family>[\w-]{{1,40}}?)(?:\((?P<parameters>[^()]{{0,200}})\))?"
    rf"(?:[@_.](?P<cutoffs>{_NUMBER}(?:,{_NUMBER})*))?"
)
# White space or a comma parts two measures, but not inside brackets or as in `P.5,10`.
_WORD = re.compile(r"(?:\([^()]*\)|,(?=[0-9]+(?![0-9]*pt))|[^\s,])+")


def parse_measures(names: str | Iterable[object] | None = None) -> list[Measure]:
    """The named measures, each once. The objects of ir_measures are taken by their names."""
    if names is None:
        names = DEFAULT_MEASURES
    listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    measures: list[Measure] = []
    for name in listed:
        if isinstance(name, Measure):
            measures.append(name)
            continue
        for word in _WORD.findall(str(name)):
            measures += parse_measures(_GROUPS[word]) if word in _GROUPS else _parse(word)
    if not measures:
        raise ParameterError("name at least one measure, such as AP or nDCG@10")
    return list(dict.fromkeys(measures))


def parse_measure(name: object) -> Measure:
    first, *others = parse_measures([name])
    if others:
        raise ParameterError(f"{name} names several measures; choose one, such as {first.name}")
    return first


def _parse(word: str) -> list[Measure]:
    match = _MEASURE.fullmatch(word)
    if match is None or match["family"].lower() not in _SPELLINGS:
        marks = {"none": "", "optional": "[@k]", "rank": "@k", "recall": "@x"}
        valid = [name + marks[family.cutoff] for name, family in _FAMILIES.items()]
        raise ParameterError.unknown("measure", word, [*valid, *_GROUPS])
    spelling = match["family"].lower()
    name = _SPELLINGS[spelling]
    parameters = _parameters(word, name, match["parameters"] or "")
    if match["cutoffs"]:
        cutoffs = [_cutoff(word, name, text) for text in match["cutoffs"].split(",")]
    elif _FAMILIES[name].cutoff in ("rank", "recall") or spelling.endswith("_cut"):
        cutoffs = list(_USUAL_CUTOFFS.get(name, _DEPTHS))
    else:
        return [_measure(name, parameters, None)]
    return [_measure(name, parameters, cutoff) for cutoff in cutoffs]


def _cutoff(word: str, name: str, text: str) -> float:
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


def _parameters(word: str, name: str, written: str) -> dict[str, Any]:
    allowed, parameters = _FAMILIES[name].parameters, {}
    for setting in filter(str.strip, written.split(",")):
        key, _, text = (part.strip(" '\"") for part in setting.partition("="))
        if key not in allowed:
            takes = ", ".join(allowed) or "no parameters"
            raise ParameterError(f"measure {word!r}: {name} takes {takes}, not {key!r}")
        convert, is_valid, wanted = _PARAMETERS[key]
        try:
            parameters[key] = convert(text)
        except ValueError:
            parameters[key] = None
        if parameters[key] is None or not is_valid(parameters[key]):
            raise ParameterError(f"measure {word!r}: {key} must be {wanted}")
    return parameters


def _measure(name: str, parameters: Mapping[str, Any], cutoff: float | None) -> Measure:
    family = _FAMILIES[name]
    written = ",".join(f"{key}={value!r}" for key, value in parameters.items())
    label = name + (f"({written})" if written else "") + ("" if cutoff is None else f"@{cutoff}")
    own = dict(parameters)
    level, judged_only = own.pop("rel", None), own.pop("judged_only", False)
    # In ir_measures, NumRet with a relevance level counts the relevant documents retrieved.
    formula = partial(_FAMILIES["NumRelRet" if name == "NumRet" and level else name].formula, **own)
    of = formula if cutoff is None else lambda outcome: formula(outcome, cutoff)
    return Measure(label, of, family.average, level, judged_only)
