"""A file of named arrays: versioned, memory-mapped, and checksummed to its last byte.

Kernels check no bounds, so an array is verified the first time that anyone asks for it.
"""

import mmap
import struct
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from xxhash import xxh3_64, xxh3_64_intdigest

from ir_lm.arrays import Array
from ir_lm.errors import DamagedError, StorageError

MAGIC = b"ir-lm\r\n\0"
_PREAMBLE = struct.Struct("<8sQQ")
_ALIGNMENT = 64


class _Entry(msgspec.Struct, array_like=True):
    dtype: str
    shape: tuple[int, ...]
    offset: int
    size: int
    checksum: int


class _Header(msgspec.Struct):
    kind: str
    version: int
    settings: dict[str, Any]
    arrays: dict[str, _Entry]


def encode_arrays(
    kind: str, version: int, arrays: Mapping[str, Array], settings: Mapping[str, Any]
) -> list[bytes | memoryview]:
    """The pieces of a file, to be written in order. No array is copied."""
    pieces: list[bytes | memoryview] = []
    entries, offset = {}, 0
    for name, array in arrays.items():
        data = np.ascontiguousarray(array).reshape(-1).view(np.uint8).data
        padding = bytes(-len(data) % _ALIGNMENT)
        checksum = xxh3_64(data)
        checksum.update(padding)
        size = len(data) + len(padding)
        entries[name] = _Entry(array.dtype.str, array.shape, offset, size, checksum.intdigest())
        pieces += [data, padding]
        offset += size
    header = msgspec.json.encode(_Header(kind, version, dict(settings), entries))
    header += b" " * (-(_PREAMBLE.size + len(header)) % _ALIGNMENT)
    return [_PREAMBLE.pack(MAGIC, len(header), xxh3_64_intdigest(header)), header, *pieces]


def fingerprint(start_of_file: bytes | memoryview) -> int:
    return int(_PREAMBLE.unpack_from(start_of_file)[2])


def check_version(name: object, found: int, newest: int) -> None:
    if found > newest:
        raise StorageError(f"{name} has format version {found}; upgrade ir-lm to open it")


def map_file(path: Path) -> memoryview:
    with path.open("rb") as file:
        if file.seek(0, 2) == 0:
            return memoryview(b"")
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


class ArrayFile(Mapping[str, Array]):
    def __init__(self, data: memoryview, name: object, kind: str, newest_version: int) -> None:
        self.name, self.nbytes = name, len(data)
        if len(data) < _PREAMBLE.size or data[: len(MAGIC)] != MAGIC:
            raise DamagedError(f"{name} is damaged, or is not an ir-lm {kind}")
        _, header_size, self.fingerprint = _PREAMBLE.unpack_from(data)
        encoded = data[_PREAMBLE.size : _PREAMBLE.size + header_size]
        if len(encoded) != header_size or xxh3_64_intdigest(encoded) != self.fingerprint:
            raise self.damaged("its header is cut or altered")
        try:
            header = msgspec.json.decode(encoded, type=_Header)
        except msgspec.DecodeError as error:
            raise self.damaged(f"its header cannot be read ({error})") from None
        if header.kind != kind:
            raise StorageError(f"{name} holds a {header.kind}, not a {kind}")
        check_version(name, header.version, newest_version)
        self.version, self.settings, self._entries = header.version, header.settings, header.arrays
        self._body = data[_PREAMBLE.size + header_size :]
        if len(self._body) != sum(entry.size for entry in self._entries.values()):
            raise self.damaged("it is not the size that it was written with")
        self._verified: dict[str, Array] = {}
        self.trusted = False
        """Set where another process has verified the file, so that arrays are not read in full."""

    @classmethod
    def open(cls, path: Path, kind: str, newest_version: int) -> "ArrayFile":
        return cls(map_file(path), path, kind, newest_version)

    def __getitem__(self, name: str) -> Array:
        if name not in self._verified:
            entry = self._entries[name]
            data = self._body[entry.offset : entry.offset + entry.size]
            if not self.trusted and xxh3_64_intdigest(data) != entry.checksum:
                raise self.damaged(f"the checksum of {name!r} does not match")
            count = int(np.prod(entry.shape))
            self._verified[name] = np.frombuffer(data, entry.dtype, count).reshape(entry.shape)
        return self._verified[name]

    def __contains__(self, name: object) -> bool:
        return name in self._entries

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def size_of(self, name: str) -> int:
        """About how many bytes an array has, without reading it."""
        return self._entries[name].size

    def release_pages(self) -> None:
        """Stop counting what was read of a mapped file as memory. It stays readable."""
        mapped = self._body.obj
        if isinstance(mapped, mmap.mmap) and hasattr(mmap, "MADV_DONTNEED"):
            mapped.madvise(mmap.MADV_DONTNEED)

    def verify(self) -> None:
        self._verified, self.trusted = {}, False
        self._verified = dict(self.items())

    def damaged(self, why: str) -> DamagedError:
        return DamagedError(f"{self.name} is damaged: {why}; restore it or build it again")
