"""Finding the judged documents in a run, which is all that the measures need of it."""

from collections.abc import Mapping
from math import inf
from numbers import Real

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.evaluation.measures.agreement import match_queries
from ir_lm.evaluation.measures.formulas import JudgedList
from ir_lm.formats.io.spreadsheets import may_be_changed, spreadsheet_remark
from ir_lm.formats.judgements.qrels import Qrels, judged_documents
from ir_lm.formats.judgements.ranked_lists import RankedIds, pack_ids, unpack_ids
from ir_lm.formats.judgements.runs import as_run
from ir_lm.formats.judgements.topics import TopicIds
from ir_lm.messages import examples
from ir_lm.options import option

# A smaller run may miss every judged document by being poor; a larger one has the wrong ids.
_TELLING_RESULTS = 1000
_TELLING_QUERIES = 10

# The search for ids that a spreadsheet changed stops at these, so that a large run stays quick.
_QUERIES_COMPARED = 200
_IDS_COMPARED = 20_000

_FEW_JUDGEMENTS = 8
"""Up to this many, looking for each judged document is quicker than looking up each result."""


def check_relevance_level(level: float, qrels: Qrels) -> None:
    """Refuse a level that is no grade, and warn of one that may not suit the judgements."""
    if not (isinstance(level, Real) and 0 < level < inf):
        raise ParameterError(f"the relevance level must be a number above 0, not {level!r}")
    grades = set().union(*(judgements.values() for judgements in qrels.values()))
    fractions = [grade for grade in grades if 0 < grade < 1]
    if max(grades) < level:
        problem = f"no document is relevant at level {level:g}; the highest grade is {max(grades)}"
        notices.warning(f"{problem}, and {option('relevance_level')} sets the level")
    elif fractions and level == 1:
        notices.warning(
            f"grades below 1 are gains for nDCG, but are not relevant for AP, P and the like;"
            f" {option('relevance_level', min(fractions))} makes them so"
        )


def matched_run(run: object, qrels: Qrels, name: str, topic_ids: TopicIds) -> dict[str, RankedIds]:
    """The run's judged queries, under the ids that the judgements give them."""
    ranked_lists = as_run(run)
    matches = match_queries(ranked_lists, qrels, name, topic_ids)
    return {judged: ranked_lists[query] for judged, query in matches.items()}


def judge(run: Mapping[str, RankedIds], qrels: Qrels, name: str) -> dict[str, JudgedList]:
    """Where the run has the judged documents, for every judged query. Messages call it `name`."""
    judged = {query: _judged(run.get(query), judgements) for query, judgements in qrels.items()}
    remark = _changed_ids(run, qrels, judged)
    if not any(results.ranks for results in judged.values()):
        _report_no_judged_document(run, qrels, name, remark)
    elif remark:
        notices.warning(f"the figures may be too low, as {remark}")
    return judged


def _changed_ids(
    run: Mapping[str, RankedIds], qrels: Qrels, judged: Mapping[str, JudgedList]
) -> str:
    """A remark on judged documents that the run seems to have under a changed id, if any."""
    compared = 0
    incomplete = [query for query in run if len(judged[query].ranks) < len(qrels[query])]
    for query in incomplete[:_QUERIES_COMPARED]:
        ranked = run[query]
        packed_ids = bytes(getattr(ranked, "packed_ids", None) or pack_ids(ranked.ids))
        if not may_be_changed(pack_ids(list(qrels[query])), packed_ids):
            continue
        retrieved = set(unpack_ids(packed_ids))
        missed = sorted(qrels[query].keys() - retrieved)
        remark = spreadsheet_remark(missed, sorted(retrieved - qrels[query].keys()))
        compared += len(missed) + len(retrieved)
        if remark or compared > _IDS_COMPARED:
            return remark
    return ""


def _judged(ranked: RankedIds | None, judgements: Mapping[str, float]) -> JudgedList:
    if ranked is None:
        return JudgedList.of((), judgements)
    # Asking hits for their ids would make a string for every result, and keep them all.
    packed_ids = getattr(ranked, "packed_ids", None)
    if packed_ids is None:
        return JudgedList.of(ranked.ids, judgements)
    if len(judgements) > _FEW_JUDGEMENTS:
        return JudgedList.of(unpack_ids(packed_ids), judgements)
    grade_by_rank = _find_in_packed(packed_ids, judgements)
    ranks = sorted(grade_by_rank)
    grades = [grade_by_rank[rank] for rank in ranks]
    return JudgedList(len(ranked.scores), ranks, grades, list(judgements.values()))


def _find_in_packed(packed_ids: bytes, judgements: Mapping[str, float]) -> dict[int, float]:
    """The grades of the retrieved documents by rank, found by searching the bytes of the ids."""
    # With a NUL on both sides of every id, only a whole id can match, and the NULs up to its
    # start count its rank.
    ids = b"\0" + packed_ids
    grade_by_rank = {}
    for document, grade in judgements.items():
        start = ids.find(b"\0" + pack_ids([document]))
        if start >= 0 and "\0" not in document:
            grade_by_rank[ids.count(0, 0, start + 1)] = grade
    return grade_by_rank


def _report_no_judged_document(
    run: Mapping[str, RankedIds], qrels: Qrels, name: str, remark: str
) -> None:
    retrieved = [document for ranked in run.values() for document in ranked.ids]
    judged = judged_documents(qrels)
    problem = (
        f"{name} has no judged document for any query: it holds"
        f" {examples(retrieved) or 'nothing'}, and the judgements {examples(judged)}"
    )
    is_telling = len(retrieved) >= _TELLING_RESULTS and len(run) >= _TELLING_QUERIES
    if is_telling and set(judged).isdisjoint(retrieved):
        raise InputError(f"{problem}; {remark or 'check that both spell ids the same way'}")
    notices.warning(f"{problem}; {remark}" if remark else problem)
