"""A file of named arrays: versioned, memory-mapped, and checksummed to its last byte.

    preamble    the magic bytes, the header's size, and the header's checksum
    header      JSON: the file's kind, version and settings, and where each array is
    arrays      each padded with zeros to a multiple of 64 bytes

The header holds each array's checksum, so its own checksum is a *fingerprint* of the whole file.
Kernels check no bounds, so an array is verified the first time that anyone asks for it.
"""

import math
import mmap
import struct
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64, xxh3_64_intdigest

from ir_lm.arrays import Element, GenericArray
from ir_lm.errors import DamagedError, StorageError
from ir_lm.storage.files.mapping import map_replaceable_file

MAGIC = b"ir-lm\r\n\0"
"""The line ending and the NUL show up a file that was copied as text."""


_PREAMBLE = struct.Struct("<8sQQ")
_ALIGNMENT = 64
"""Each array starts on a cache line."""


class _ArrayEntry(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    offset: int
    size: int
    """In bytes, with the padding."""
    checksum: int


class _ArrayFileHeader(msgspec.Struct):
    kind: str
    version: int
    settings: dict[str, Any]
    arrays: dict[str, _ArrayEntry]


class _DerivedArray(NamedTuple):
    size: int
    compute: Callable[["ArrayFile"], Mapping[str, GenericArray]]


def encode_arrays(
    kind: str, version: int, arrays: Mapping[str, GenericArray], settings: Mapping[str, object]
) -> list[bytes | memoryview]:
    """The pieces of a file, to be written in order. No array is copied."""
    pieces: list[bytes | memoryview] = []
    entries = {}
    offset = 0
    for name, array in arrays.items():
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        padding = bytes(-len(data) % _ALIGNMENT)
        hasher = xxh3_64(data)
        hasher.update(padding)
        size = len(data) + len(padding)
        entries[name] = _ArrayEntry(array.dtype.str, array.shape, offset, size, hasher.intdigest())
        pieces += [data, padding]
        offset += size
    header = msgspec.json.encode(_ArrayFileHeader(kind, version, dict(settings), entries))
    header += b" " * (-(_PREAMBLE.size + len(header)) % _ALIGNMENT)
    return [_PREAMBLE.pack(MAGIC, len(header), xxh3_64_intdigest(header)), header, *pieces]


def fingerprint(start_of_file: bytes | memoryview) -> int:
    """The checksum of a file's header, as its preamble records it."""
    _, _, checksum = _PREAMBLE.unpack_from(start_of_file)
    return int(checksum)


def check_version(name: object, found: int, newest: int) -> None:
    """Refuse a file or an index that a later release wrote."""
    if found > newest:
        raise StorageError(f"{name} has format version {found}; upgrade ir-lm to open it")


def damaged(name: object, why: str) -> DamagedError:
    """The error for a damaged file or index."""
    return DamagedError(f"{name} is damaged: {why}; restore it or build it again")


class ArrayFile(Mapping[str, GenericArray]):
    """A file's read-only arrays, by name. Opening it checks only its header and its size."""

    def __init__(self, data: memoryview, name: object, kind: str, newest_version: int) -> None:
        self.name = name
        self.content = data
        self.nbytes = len(data)
        if len(data) < _PREAMBLE.size or data[: len(MAGIC)] != MAGIC:
            raise DamagedError(f"{name} is damaged, or is not an ir-lm {kind}")
        _, header_size, self.fingerprint = _PREAMBLE.unpack_from(data)
        header = self._decode_header(data[_PREAMBLE.size :], header_size)
        if header.kind != kind:
            raise StorageError(f"{name} holds a {header.kind}, not a {kind}")
        check_version(name, header.version, newest_version)
        self.version = header.version
        self.settings = header.settings
        self.trusted = False
        """Set where another process has verified the file, so that arrays are not read in full."""
        self._entries = header.arrays
        self._derived: dict[str, _DerivedArray] = {}
        self._loaded: dict[str, GenericArray] = {}
        self._body = data[_PREAMBLE.size + header_size :]
        if len(self._body) != sum(entry.size for entry in self._entries.values()):
            raise self.damaged("it is not the size that it was written with")

    @classmethod
    def open(cls, path: Path, kind: str, newest_version: int) -> "ArrayFile":
        """Open a file of the user's, which must be of this kind and of no later version."""
        return cls(map_replaceable_file(path), path, kind, newest_version)

    def read(self, name: str, dtype: type[Element]) -> NDArray[Element]:
        """An array that must have this dtype."""
        array = self[name]
        if array.dtype != dtype:
            raise self.damaged(f"{name!r} holds {array.dtype}, not {np.dtype(dtype)}")
        return array.view(dtype)

    def __getitem__(self, name: str) -> GenericArray:
        if name not in self._loaded:
            if name in self._derived:
                self._loaded.update(self._derived[name].compute(self))
            else:
                self._loaded[name] = self._load(name)
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries or name in self._derived

    def __iter__(self) -> Iterator[str]:
        return iter([*self._entries, *self._derived])

    def __len__(self) -> int:
        return len(self._entries) + len(self._derived)

    def size_of(self, name: str) -> int:
        """About how many bytes an array has, without reading it."""
        return (self._derived.get(name) or self._entries[name]).size

    def rename(self, new_names: Mapping[str, str]) -> None:
        """Present some arrays under new names. The file itself is not changed."""
        self._entries = {new_names.get(name, name): entry for name, entry in self._entries.items()}

    def derive(
        self, sizes: Mapping[str, int], compute: Callable[["ArrayFile"], Mapping[str, GenericArray]]
    ) -> None:
        """Present more arrays, of about these sizes, which are computed when one is first read."""
        for name, size in sizes.items():
            self._derived[name] = _DerivedArray(size, compute)

    @property
    def derived_bytes(self) -> int:
        """About how much memory the derived arrays take, once they have been read."""
        return sum(array.size for array in self._derived.values())

    def release_pages(self) -> None:
        """Stop counting what was read of a mapped file as memory. It stays readable."""
        mapped = self._body.obj
        if isinstance(mapped, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            mapped.madvise(mmap.MADV_DONTNEED)

    def verify(self) -> None:
        """Check every stored array against its checksum, even if it was checked before."""
        self.trusted = False
        self._loaded = {}
        self._loaded = {name: self._load(name) for name in self._entries}

    def damaged(self, why: str) -> DamagedError:
        """The error that says why this file is damaged."""
        return damaged(self.name, why)

    def _decode_header(self, rest_of_file: memoryview, size: int) -> _ArrayFileHeader:
        encoded = rest_of_file[:size]
        if len(encoded) != size or xxh3_64_intdigest(encoded) != self.fingerprint:
            raise self.damaged("its header is cut or altered")
        try:
            return msgspec.json.decode(encoded, type=_ArrayFileHeader)
        except msgspec.DecodeError as error:
            raise self.damaged(f"its header cannot be read ({error})") from None

    def _load(self, name: str) -> GenericArray:
        entry = self._entries[name]
        data = self._body[entry.offset : entry.offset + entry.size]
        if not self.trusted and xxh3_64_intdigest(data) != entry.checksum:
            raise self.damaged(f"the checksum of {name!r} does not match")
        return np.frombuffer(data, entry.dtype, math.prod(entry.shape)).reshape(entry.shape)
