"""Every component that this version of ir-lm can write and read."""

from collections.abc import Iterable
from typing import Any

from ir_lm.errors import StorageError
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.segment.component import Component
from ir_lm.storage.segment.ids import IDS
from ir_lm.storage.segment.metadata import METADATA
from ir_lm.storage.segment.passages import PASSAGES
from ir_lm.storage.segment.positions import POSITIONS
from ir_lm.storage.segment.postings import POSTINGS
from ir_lm.storage.segment.spellings import SPELLINGS
from ir_lm.storage.segment.stored_text import STORED_TEXT
from ir_lm.storage.segment.vectors import VECTORS

Components = tuple[Component[Any], ...]
"""Components with readers of any kind, in the order of `COMPONENTS`."""

COMPONENTS: Components = (
    POSTINGS,  # It is written first, because it gives the terms their numbers.
    IDS,
    PASSAGES,
    POSITIONS,
    METADATA,
    STORED_TEXT,
    SPELLINGS,
    VECTORS,
)


def components_chosen_by(options: BuildOptions) -> Components:
    """The components of a new index."""
    return tuple(component for component in COMPONENTS if component.is_chosen(options))


def components_named(names: Iterable[str], index: object) -> Components:
    """The components that an index's manifest lists.

    An unknown one is refused even by a reader that could do without it, since the next write
    would lose its data.
    """
    wanted = set(names)
    unknown = wanted - {component.name for component in COMPONENTS}
    if unknown:
        raise StorageError(
            f"{index} has the component {min(unknown)!r}, which this version does not know; "
            "upgrade ir-lm to open it"
        )
    return tuple(component for component in COMPONENTS if component.name in wanted)
