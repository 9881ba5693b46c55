"""Reading documents whole, whether or not the index has cut them into passages."""

from collections.abc import Iterator, Sequence
from itertools import compress, count, groupby, takewhile

import numpy as np

from ir_lm.arrays import Int64Array
from ir_lm.formats.documents.passages import document_id, joined_passages, passage_id
from ir_lm.records import Document
from ir_lm.storage.addresses import NO_ADDRESS
from ir_lm.storage.reader.snapshot import Snapshot


def whole_ids(snapshot: Snapshot) -> list[str]:
    """The id of every live document, in the order of `whole_documents`."""
    ids = snapshot.live_ids()
    return list(dict.fromkeys(map(document_id, ids))) if snapshot.has_passages else ids


def passages_under(snapshot: Snapshot, ids: Sequence[str]) -> Int64Array:
    """The passages that have these ids and, for any other id, all those of its document."""
    addresses = snapshot.find(ids)
    is_whole = addresses == NO_ADDRESS
    if not is_whole.any():
        return addresses
    documents = snapshot.locate_documents(list(compress(ids, is_whole)))
    return np.union1d(addresses[~is_whole], snapshot.all_passages(documents))


def stored_under(snapshot: Snapshot, id: str, by_document: bool) -> Document:
    """The passage that has an id, unless a whole document is asked for, or else the document."""
    address = NO_ADDRESS if by_document else int(snapshot.find([id])[0])
    if address != NO_ADDRESS:
        return snapshot.document(address)
    return whole_document(snapshot, int(snapshot.locate_documents([id])[0]))


def whole_document(snapshot: Snapshot, address: int) -> Document:
    """The stored document that the passage at an address belongs to."""
    if not snapshot.has_passages:
        return snapshot.document(address)
    id = document_id(snapshot.id_of(address))
    # By id, since `all_passages` takes time in step with the whole segment.
    found = (int(snapshot.find([passage_id(id, number)])[0]) for number in count(1))
    in_order = takewhile(lambda address: address != NO_ADDRESS, found)
    return joined_passages(list(map(snapshot.document, in_order)), snapshot.field_order)


def whole_documents(snapshot: Snapshot) -> Iterator[Document]:
    """Every live stored document. A document's passages are stored one after another."""
    stored = snapshot.documents()
    if not snapshot.has_passages:
        return stored
    groups = groupby(stored, key=lambda passage: document_id(passage.id))
    return (joined_passages(list(passages), snapshot.field_order) for _, passages in groups)
