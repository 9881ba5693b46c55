"""The keys that a client may filter, sort and count by."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from ir_lm.errors import ParameterError
from ir_lm.ranking.query.conditions import part_reading
from ir_lm.storage.reader.field_sizes import average_sizes
from ir_lm.storage.reader.keys import (
    ID,
    field_named,
    keyed_segments,
    known_keys,
    require_known,
)
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.segment.metadata import METADATA

MAX_WORDS_IN_KEY = 32
"""A searched field is held in memory once it is used as a key, so it must be short on average."""

_MOST_KEYS_OFFERED = 100

_FEW_VALUES = 10
"""So few values are worth listing even if no two documents share one."""

_MOST_CATEGORIES = 10_000
"""More would make every count slow."""

_offered_by_snapshot: WeakKeyDictionary[Snapshot, list["Key"]] = WeakKeyDictionary()


@dataclass
class Key:
    """A key of the metadata, a short searched field, or `id`."""

    name: str
    is_category: bool
    """Whether it is metadata whose values documents share, and so worth counting by."""


def check_key(written: str, snapshot: Snapshot) -> None:
    """Refuse an unknown key, which the library only logs, and one that would take much memory."""
    key, _ = part_reading(written, known_keys(snapshot))
    require_known(snapshot, key)
    field = field_named(snapshot, key)
    if field and average_sizes(snapshot)[field] > MAX_WORDS_IN_KEY:
        raise ParameterError(
            f"the field {field!r} is too long to filter, sort or count by; search it instead"
        )


def offered_keys(snapshot: Snapshot) -> list[Key]:
    """The keys that work in `where`, `sort` and `facet`. They are found once for a commit."""
    if not (snapshot.statistics.documents and snapshot.has(METADATA)):
        return []
    if snapshot not in _offered_by_snapshot:
        keys = (_as_key(name, snapshot) for name in known_keys(snapshot)[:_MOST_KEYS_OFFERED])
        _offered_by_snapshot[snapshot] = [key for key in keys if key is not None]
    return _offered_by_snapshot[snapshot]


def _as_key(name: str, snapshot: Snapshot) -> Key | None:
    if any(sign in name for sign in "<>=!"):
        # No condition can be written on it.
        return None
    try:
        check_key(name, snapshot)
        segments = keyed_segments(snapshot, name, "counting by")
    except ParameterError:
        return None
    if name == ID or field_named(snapshot, name):
        return Key(name, is_category=False)
    if any(len(keyed.metadata.vectors(name)) for keyed in segments):
        return None
    # Segments share values, so their numbers of values cannot be added. The largest stands for all.
    largest = max(segments, key=lambda keyed: len(keyed.metadata.facets_of(name)))
    values = len(largest.metadata.facets_of(name))
    are_shared = values <= min(largest.segment.live_documents / 2, _MOST_CATEGORIES)
    return Key(name, is_category=values <= _FEW_VALUES or are_shared)
