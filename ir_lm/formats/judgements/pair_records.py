"""Judgements and runs whose records hold several documents, made into a row for each.

{"7": {"a": 2, "b": 0}}                          nested
{"7": ["a", "b"]}                                nested, with the documents only listed
{"qid": 7, "docno": ["a", "b"], "rel": [2, 0]}   lists under a table's names
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from ir_lm.errors import InputError
from ir_lm.formats.io.columns import InputTable
from ir_lm.formats.io.ids import as_id, as_ids
from ir_lm.formats.io.keys import find_keys
from ir_lm.formats.io.nested import as_list
from ir_lm.formats.judgements.inputs import ANY_ID_NAME, MOST_COLUMNS_SEEN
from ir_lm.records import Origin


def nested_pairs(
    by_query: Iterable[tuple[object, Any]],
    role: str,
    listed_values: Callable[[int], Iterable[int]],
    source: str,
) -> InputTable:
    """Make a row of each document of each query. `role` names the column of their numbers."""
    queries: list[str] = []
    documents: list[Any] = []
    values: list[Any] = []
    for key, given in by_query:
        # What has scores is a run, given in the place of the judgements.
        is_run = hasattr(given, "scores")
        if is_run or isinstance(given, str) or not isinstance(given, Iterable):
            problem = f"query {key} needs a dict of {role}s or a list of relevant ids"
            cure = "the run comes first, then the judgements"
            raise InputError.at(source, None, f"{problem}; {cure}")
        refuse_series_of_numbers(given, source)
        documents += list(given)
        count = len(documents) - len(queries)
        queries += [as_id(key, source)] * count
        values += given.values() if isinstance(given, Mapping) else listed_values(count)
    origin = Origin(source)
    columns = {"query": queries, "document": as_ids(documents, origin), role: values}
    return InputTable(columns, len(queries), origin)


def a_row_each(table: InputTable) -> InputTable:
    """Give each document a row, where records list several, as `"answer_pids": [4, 9]` does."""
    if all(as_list(cell) is None for cell in table.columns["document"]):
        return table
    columns: dict[str, list[Any]] = {role: [] for role in table.columns}
    rows = []
    for row, documents in enumerate(table.columns["document"]):
        listed = as_list(documents)
        count = int(documents is not None) if listed is None else len(listed)
        for role, cells in table.columns.items():
            items = as_list(cells[row])
            if items is not None and len(items) != count:
                raise table.origin.error(row, f"has {count} documents but {len(items)} for {role}")
            columns[role] += [cells[row]] * count if items is None else items
        rows += [row] * count
    return InputTable(columns, len(rows), Origin(table.origin.source, rows, table.origin.describe))


def has_column_names(mapping: Mapping[Any, Any]) -> bool:
    """Whether a dict holds a table's columns, as a DataFrame's `to_dict` gives, and not queries."""
    return len(find_keys(islice(mapping, MOST_COLUMNS_SEEN), ANY_ID_NAME)) > 1


def refuse_series_of_numbers(given: Any, source: str) -> None:
    """Stop at one query's pandas Series, if its numbers could be ids, or grades or scores."""
    if hasattr(given, "hasnans") and hasattr(given, "iloc") and given.dtype.kind in "biuf":
        cure = "give .to_dict() if its index holds the ids, or .tolist() if its values are the ids"
        raise InputError.at(source, None, f"a Series of numbers can be read in two ways; {cure}")


def is_nested(table: InputTable) -> bool:
    """Whether records are of the form `{query: {document: number}}` or `{query: [document]}`."""
    firsts = [values[0] for values in table.columns.values()]
    if not all(isinstance(value, dict | list) for value in firsts):
        return False
    # Lists under the usual names are a table's columns, and not each query's documents.
    has_lists = any(isinstance(value, list) for value in firsts)
    return not (has_lists and find_keys(table.columns, ANY_ID_NAME))
