"""Documents that another library yields as dicts, read under the same rules as a file's."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ir_lm.formats.documents.batches import in_groups, rough_size
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.io.records import Records
from ir_lm.records import DocumentBatch, Origin


def record_batches(
    records: Iterable[Mapping[str, Any]], rules: KeyRules, label: str, done: int = 0
) -> Iterator[DocumentBatch]:
    """Turn records into batches of documents.

    Messages call a record by the label and its number, counting `done` records before the first.
    """
    for group in in_groups(records, rough_size):
        yield from rules.from_records([Records(group, Origin.counted(label, done, len(group)))])
        done += len(group)
