"""Checking documents, topics, judgements and runs against each other."""

from collections.abc import Collection, Container, Mapping

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.smart import smart_id
from ir_lm.formats.judgements import cranfield
from ir_lm.formats.judgements.qrels import Qrels
from ir_lm.formats.judgements.topics import TopicIds, check_topic_ids
from ir_lm.messages import examples

# Fewer unmatched queries than this are more likely an oversight than another numbering.
_TELLING_MISMATCH = 3


def match_queries(
    queries: Collection[str], qrels: Qrels, side: str, ids: TopicIds = "auto"
) -> dict[str, str]:
    """For each judged query that `side` (a run, or the topics) has, its id there.

    Says how many queries are on one side only, and refuses when none is on both.
    """
    check_topic_ids(ids)
    if ids == "position" or (ids == "auto" and _is_judged_by_position(queries, qrels, side)):
        ordered = sorted(queries, key=int) if cranfield.sorted_numbers(queries) else queries
        own_ids = {str(position): query for position, query in enumerate(ordered, 1)}
    else:
        own_ids = {query: query for query in queries}
    # `051` and `51.0` are `51`, unless an exact match has taken them.
    spare = {_as_number(key): query for key, query in own_ids.items() if key not in qrels}
    matches = {}
    for judged in qrels:
        query = own_ids[judged] if judged in own_ids else spare.pop(_as_number(judged), None)
        if query is not None:
            matches[judged] = query
    if not matches:
        raise InputError(
            f"no query of {side} ({examples(queries) or 'it has none'}) is in the judgements"
            f" ({examples(qrels)}); check that they belong together"
        )
    if absent := [judged for judged in qrels if judged not in matches]:
        notices.warning(
            f"judged queries missing from {side} count as 0: {len(absent):,} of {len(qrels):,}"
            f" ({examples(absent)})"
        )
    matched = set(matches.values())
    if unjudged := [query for query in queries if query not in matched]:
        notices.warning(
            f"queries of {side} without judgements are left out: {len(unjudged):,} of"
            f" {len(queries):,} ({examples(unjudged)})"
        )
    return matches


def _as_number(query: str) -> str:
    whole = query.removesuffix(".0")
    return smart_id(whole) if whole.isdigit() else query


def _is_judged_by_position(queries: Collection[str], qrels: Qrels, side: str) -> bool:
    numbers, judged = cranfield.sorted_numbers(queries), cranfield.sorted_numbers(qrels)
    if not (numbers and judged):
        return False
    if numbers[-1] == cranfield.QUERIES < judged[-1] and set(judged) <= set(cranfield.NUMBERS):
        raise InputError(
            f"the judgements seem to use Cranfield's original query numbers, 1 to 365, and {side}"
            " does not; read the topics with --topic-ids given"
        )
    could_be_positions = judged[-1] <= cranfield.QUERIES and not set(judged) <= set(numbers)
    if numbers == cranfield.NUMBERS and could_be_positions:
        notices.warning(
            f"numbering the Cranfield queries of {side} by position, as the judgements do;"
            " --topic-ids given keeps their numbers"
        )
        return True
    if judged != list(range(1, len(judged) + 1)):
        return False
    beyond = sum(number > len(judged) for number in numbers)
    has_gaps = numbers[-1] - numbers[0] >= len(numbers)
    if len(numbers) <= len(judged) == cranfield.QUERIES:
        is_suspect = beyond > 0 or cranfield.starts_with_original_numbers(queries)
    else:
        is_suspect = len(numbers) == len(judged) and _TELLING_MISMATCH <= beyond < len(numbers)
    if is_suspect and has_gaps:
        raise InputError(
            f"the {len(numbers):,} queries of {side} are numbered {numbers[0]} to {numbers[-1]}"
            f" with gaps, but the judgements 1 to {len(judged)}, which suggests numbering by"
            " position, as in Cranfield. If so, pass --topic-ids position (when making the run,"
            " if it skips any topic); if the ids are right, pass --topic-ids given"
        )
    return False


def judged_topics(
    topics: Mapping[str, str], qrels: Qrels, ids: TopicIds = "auto"
) -> dict[str, str]:
    """The topics that have judgements, under the ids that the judgements give them."""
    matches = match_queries(topics, qrels, "the topics", ids)
    return {judged: topics[query] for judged, query in matches.items()}


def check_documents(qrels: Qrels, collection: Container[str]) -> None:
    """Say how many judged documents the collection lacks, and refuse when it has none."""
    judged = dict.fromkeys(document for judgements in qrels.values() for document in judgements)
    absent = [document for document in judged if document not in collection]
    if len(absent) == len(judged):
        raise InputError(
            f"none of the judged documents ({examples(judged)}) is in the collection;"
            " check that they belong together, and that both spell ids the same way"
        )
    if absent:
        notices.warning(
            f"judged documents missing from the collection cannot be found: {len(absent):,} of"
            f" {len(judged):,} ({examples(absent)})"
        )
