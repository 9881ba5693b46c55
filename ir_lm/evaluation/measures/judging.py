"""Finding the judged documents in a run, which is all that the measures need of it."""

from collections.abc import Mapping
from numbers import Integral

from ir_lm.errors import InputError, ParameterError, notices
from ir_lm.evaluation.measures.formulas import JudgedList
from ir_lm.formats.judgements.agreement import match_queries
from ir_lm.formats.judgements.qrels import Qrels, judged_documents
from ir_lm.formats.judgements.ranked_lists import RankedIds, pack_ids, unpack_ids
from ir_lm.formats.judgements.runs import as_run
from ir_lm.formats.judgements.topics import TopicIds
from ir_lm.messages import examples

# A smaller run may miss every judged document by being poor; a larger one has the wrong ids.
_TELLING_RESULTS = 1000
_TELLING_QUERIES = 10

_FEW_JUDGEMENTS = 8
"""Up to this many, looking for each judged document is quicker than looking up each result."""


def check_relevance_level(level: int, qrels: Qrels) -> None:
    """Refuse a level that is no grade, and warn of one that no judgement reaches."""
    if not isinstance(level, Integral) or level < 1:
        raise ParameterError(f"the relevance level must be a whole number from 1, not {level!r}")
    highest = max(max(judgements.values()) for judgements in qrels.values())
    if highest < level:
        notices.warning(f"no document is relevant at level {level}; the highest grade is {highest}")


def matched_run(run: object, qrels: Qrels, name: str, topic_ids: TopicIds) -> dict[str, RankedIds]:
    """The run's judged queries, under the ids that the judgements give them."""
    ranked_lists = as_run(run)
    matches = match_queries(ranked_lists, qrels, name, topic_ids)
    return {judged: ranked_lists[query] for judged, query in matches.items()}


def judge(run: Mapping[str, RankedIds], qrels: Qrels, name: str) -> dict[str, JudgedList]:
    """Where the run has the judged documents, for every judged query. Messages call it `name`."""
    judged = {query: _judged(run.get(query), judgements) for query, judgements in qrels.items()}
    if not any(results.ranks for results in judged.values()):
        _report_no_judged_document(run, qrels, name)
    return judged


def _judged(ranked: RankedIds | None, judgements: Mapping[str, int]) -> JudgedList:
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


def _find_in_packed(packed_ids: bytes, judgements: Mapping[str, int]) -> dict[int, int]:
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


def _report_no_judged_document(run: Mapping[str, RankedIds], qrels: Qrels, name: str) -> None:
    retrieved = [document for ranked in run.values() for document in ranked.ids]
    judged = judged_documents(qrels)
    problem = (
        f"{name} has no judged document for any query: it holds"
        f" {examples(retrieved) or 'nothing'}, and the judgements {examples(judged)}"
    )
    is_telling = len(retrieved) >= _TELLING_RESULTS and len(run) >= _TELLING_QUERIES
    if is_telling and set(judged).isdisjoint(retrieved):
        raise InputError(f"{problem}; check that both spell ids the same way")
    notices.warning(problem)
