"""Checking documents, topics, judgements and runs against each other.

Files that do not belong together give low figures and no error, so every mismatch is counted in
a notice, and a complete one is refused. In messages, `side` names what is held against the
judgements: a run, or the topics.
"""

import re
from collections.abc import Collection, Container, Mapping

from ir_lm.errors import InputError, notices
from ir_lm.formats.io.smart import smart_id
from ir_lm.formats.io.spreadsheets import spreadsheet_remark
from ir_lm.formats.judgements import cranfield
from ir_lm.formats.judgements.qrels import Qrels, judged_documents
from ir_lm.formats.judgements.topics import TopicIds, check_topic_ids
from ir_lm.messages import examples
from ir_lm.options import option

_TELLING_MISMATCH = 3
"""Fewer unmatched queries than this are more likely an oversight than another numbering."""
_TRACK_ID = re.compile(r"([A-Z]+)([0-9]{3,})")
"""TREC's Microblog track judges its topic `MB001` as `1`, and CLEF its `C041` as `41`."""


def match_queries(
    queries: Collection[str], qrels: Qrels, side: str, ids: TopicIds = "auto"
) -> dict[str, str]:
    """For each judged query that is among `queries`, its id there."""
    check_topic_ids(ids)
    if ids == "position" or (ids == "auto" and _is_judged_by_position(queries, qrels, side)):
        ordered = sorted(queries, key=int) if cranfield.sorted_numbers(queries) else queries
        by_key = {str(position): query for position, query in enumerate(ordered, 1)}
    else:
        by_key = {query: query for query in queries}

    # `051` and `51.0` are `51`, unless an exact match has taken them.
    by_number = {as_number(key): query for key, query in by_key.items() if key not in qrels}
    matches = {}
    for judged in qrels:
        if judged in by_key:
            matches[judged] = by_key[judged]
        elif as_number(judged) in by_number:
            matches[judged] = by_number.pop(as_number(judged))
    if not matches:
        matches = _by_track_number(queries, qrels, side)
    _report_unmatched(matches, queries, qrels, side)
    return matches


def as_number(query: str) -> str:
    """An id without its leading zeros, and without the `.0` that a spreadsheet adds."""
    whole = query.removesuffix(".0")
    return smart_id(whole) if whole.isdigit() else query


def _by_track_number(queries: Collection[str], qrels: Qrels, side: str) -> dict[str, str]:
    """Match queries whose ids all start with the same capitals to judgements that omit those."""
    parts = list(filter(None, map(_TRACK_ID.fullmatch, queries)))
    if len(parts) < len(queries) or len({part[1] for part in parts}) != 1:
        return {}
    by_number = {smart_id(part[2]): part[0] for part in parts}
    matches = {key: by_number[smart_id(key)] for key in qrels if smart_id(key) in by_number}
    if matches:
        notices.warning(f"matching the queries of {side} by number, without their {parts[0][1]}")
    return matches


def _listed(ids: Collection[str]) -> str:
    """Some unmatched ids, with the cause if it shows."""
    return "; ".join(filter(None, [examples(ids), spreadsheet_remark(ids)]))


def _report_unmatched(
    matches: Mapping[str, str], queries: Collection[str], qrels: Qrels, side: str
) -> None:
    """Say how many queries are on one side only, and refuse when none is on both."""
    if not matches:
        raise InputError(
            f"no query of {side} ({_listed(queries) or 'it has none'}) is in the judgements"
            f" ({_listed(qrels)}); check that they belong together"
        )
    absent = [judged for judged in qrels if judged not in matches]
    if absent:
        notices.warning(
            f"judged queries missing from {side} count as 0: {len(absent):,} of {len(qrels):,}"
            f" ({_listed(absent)})"
        )
    matched = set(matches.values())
    unjudged = [query for query in queries if query not in matched]
    if unjudged:
        notices.warning(
            f"queries of {side} without judgements are left out: {len(unjudged):,} of"
            f" {len(queries):,} ({_listed(unjudged)})"
        )


def _is_judged_by_position(queries: Collection[str], qrels: Qrels, side: str) -> bool:
    """Whether these are Cranfield's queries, judged as 1 to 225. A doubtful case is refused."""
    numbers = cranfield.sorted_numbers(queries)
    judged = cranfield.sorted_numbers(qrels)
    if not (numbers and judged):
        return False
    keep_ids = option("topic_ids", "given")
    if numbers[-1] == cranfield.QUERIES < judged[-1] and set(judged) <= set(cranfield.NUMBERS):
        raise InputError(
            f"the judgements seem to use Cranfield's original query numbers, 1 to 365, and {side}"
            f" does not; read the topics with {keep_ids}"
        )
    could_be_positions = judged[-1] <= cranfield.QUERIES and not set(judged) <= set(numbers)
    if numbers == cranfield.NUMBERS and could_be_positions:
        notices.warning(
            f"numbering the Cranfield queries of {side} by position, as the judgements do;"
            f" {keep_ids} keeps their numbers"
        )
        return True
    if _suggests_positions(numbers, judged):
        raise InputError(
            f"the {len(numbers):,} queries of {side} are numbered {numbers[0]} to {numbers[-1]}"
            f" with gaps, but the judgements 1 to {len(judged)}, which suggests numbering by"
            f" position, as in Cranfield. If so, pass {option('topic_ids', 'position')} (when"
            f" making the run, if it skips any topic); if the ids are right, pass {keep_ids}"
        )
    return False


def _suggests_positions(numbers: list[int], judged: list[int]) -> bool:
    """Whether the judgements count 1, 2, 3 … while the queries' sorted numbers run on with gaps."""
    counts_from_one = judged == list(range(1, len(judged) + 1))
    has_gaps = numbers[-1] - numbers[0] >= len(numbers)
    if not (counts_from_one and has_gaps):
        return False
    beyond_judged = sum(number > len(judged) for number in numbers)
    if len(numbers) <= len(judged) == cranfield.QUERIES:
        # They may be a part of Cranfield's queries.
        return beyond_judged > 0 or cranfield.starts_with_original_numbers(numbers)
    return len(numbers) == len(judged) and _TELLING_MISMATCH <= beyond_judged < len(numbers)


def judged_topics(
    topics: Mapping[str, str], qrels: Qrels, ids: TopicIds = "auto"
) -> dict[str, str]:
    """The topics that have judgements, under the ids that the judgements give them."""
    matches = match_queries(topics, qrels, "the topics", ids)
    return {judged: topics[query] for judged, query in matches.items()}


def check_documents(qrels: Qrels, collection: Container[str]) -> None:
    """Say how many judged documents the collection lacks, and refuse when it has none."""
    judged = judged_documents(qrels)
    absent = [document for document in judged if document not in collection]
    if len(absent) == len(judged):
        raise InputError(
            f"none of the judged documents ({_listed(judged)}) is in the collection;"
            " check that they belong together, and that both spell ids the same way"
        )
    if absent:
        notices.warning(
            f"judged documents missing from the collection cannot be found: {len(absent):,} of"
            f" {len(judged):,} ({examples(absent)})"
        )
