"""The interface between a segment and the components that it is made of.

A component is one kind of data about a segment's documents, such as their postings or their stored
text. It owns some of the arrays and settings in the segment's file, and no other module names them.
To add a component, write a module with these three things, and list the last in `registry.py`:

1. A `ComponentWriter`, which gathers data from new documents or from segments that are being
   merged, and then gives its arrays.
2. A `ComponentReader`, which answers questions from those arrays, checks them, and says how much
   memory it takes to merge them.
3. A `Component`, which names the pair and says which build options choose it.

Building, merging, verifying and the manifest then include it with no other change. Other code asks
for it with `snapshot.has(component)` or `snapshot.require(component, purpose)`, and reads it
through `segment.reader(component)`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from ir_lm.analysis.term_numbers import TextTerms
from ir_lm.arrays import GenericArray, Int64Array
from ir_lm.jit.workers import Workers
from ir_lm.options import option
from ir_lm.records import DocumentBatch
from ir_lm.storage.build_options import BuildOptions
from ir_lm.storage.files.arrayfile import ArrayFile
from ir_lm.storage.segment.draft import SortedDraft

Checks = Iterator[tuple[str, bool]]
"""What was checked, in the plural, and whether it is sound. A check may rely on those before it."""


@dataclass(frozen=True)
class ComponentContents:
    """One component's share of a segment's file. Its names must be unlike any other's."""

    arrays: Mapping[str, GenericArray]
    settings: Mapping[str, object] = field(default_factory=dict)
    """Small values for the file's header, which is JSON."""


class ComponentReader(ABC):
    """Reads one component of one segment, and knows nothing of deletions.

    An array is checksummed when it is first read, so a reader reads none until it is needed.
    """

    def __init__(self, file: ArrayFile) -> None:
        self._file = file

    @abstractmethod
    def checks(self, documents: int, terms: int) -> Checks:
        """Check that the arrays fit each other, and a segment of so many documents and terms."""

    @abstractmethod
    def merge_memory(self) -> int:
        """About how many bytes it takes to bring this component through a merge."""


Reader = TypeVar("Reader", bound=ComponentReader)


class ComponentWriter(ABC, Generic[Reader]):
    """Writes one component of one new segment.

    A build calls `add` and `add_analysed` for each batch, and a merge calls `merge` for each old
    segment. Either way the documents become *rows*, numbered from 0 as they arrive. Then `finish`
    is called once.

    Every segment's draft has the ids and the tokens. A component that is made from those alone
    gathers nothing, and so needs only `finish`.
    """

    def __init__(self, options: BuildOptions, workers: Workers) -> None:
        self._options = options
        self._workers = workers

    @property
    def nbytes(self) -> int:
        """About how much memory it takes for what it has gathered, which counts in the budget."""
        return 0

    def add(self, batch: DocumentBatch) -> None:
        """Take in new documents, which have already been validated."""

    def add_analysed(self, batch: DocumentBatch, terms: TextTerms) -> None:
        """Take in the same documents a little later, with the terms of their fields, row by row."""

    def merge(self, source: Reader, documents: Int64Array) -> None:
        """Take in these documents of an old segment. They are in their order of arrival."""

    @abstractmethod
    def finish(self, draft: SortedDraft) -> ComponentContents:
        """The arrays and settings to store. `draft` says which document each row has become."""


def always(_: BuildOptions) -> bool:
    """Chooses a component that every index has."""
    return True


def _unless_minimal(options: BuildOptions) -> bool:
    return not options.minimal


def _without_minimal() -> str:
    return f"without {option('minimal', True)}, which keeps counts only"


@dataclass(frozen=True, eq=False)
class Component(Generic[Reader]):
    """One kind of data that the segments of an index may hold. All of them hold the same kinds."""

    name: str
    """What the manifest calls it. It cannot change once it has been released."""
    reader: Callable[[ArrayFile], Reader]
    writer: Callable[[BuildOptions, Workers], ComponentWriter[Reader]]
    is_chosen: Callable[[BuildOptions], bool] = _unless_minimal
    """Whether a new index gets it. Later changes to the index follow the manifest instead."""
    how_to_choose: Callable[[], str] = _without_minimal
    """Ends the message "... needs an index built", for an index that lacks the component."""


def are_starts(starts: NDArray[np.integer], items: int, room: int) -> bool:
    """Whether these can be the starts of so many items, and the last one's end, in so much room."""
    if len(starts) != items + 1:
        return False
    return bool(np.all(starts[:-1] <= starts[1:]) and starts[-1] <= room)


def all_below(numbers: NDArray[np.integer], limit: int) -> bool:
    """Whether every one of the numbers is less than the limit."""
    return numbers.size == 0 or int(numbers.max()) < limit
