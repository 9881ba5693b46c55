"""Which files of an archive are documents, and what each is called.

The rules are those that `discovery` has for a folder. But an archive is read in one pass, so
whether it holds a collection is known only at its end. Until then its companions, such as a README,
wait in a temporary file.
"""

import io
import tempfile
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace

from ir_lm.formats.documents import discovery
from ir_lm.formats.documents.discovery import SourceFile
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.io import sources
from ir_lm.formats.io.archives import ArchiveMember
from ir_lm.formats.io.sources import ByteSource
from ir_lm.options import option

_WAITING_IN_MEMORY_BYTES = 4 << 20
"""Companions that take more than this together wait on disk."""


def files_to_read(
    archive: SourceFile,
    members: Iterable[ArchiveMember],
    options: ReadOptions,
    has_collection: Callable[[], bool],
) -> Generator[tuple[SourceFile, ByteSource], None, None]:
    """Open each file that is to be read, until the next is asked for.

    `has_collection` says whether any of the files that were given out so far held many documents.
    """
    page_ids: set[str] = set()
    companions: list[str] = []
    sizes: list[int] = []
    with tempfile.SpooledTemporaryFile(_WAITING_IN_MEMORY_BYTES) as waiting:
        for member in members:
            if not discovery.is_wanted(member.label, options):
                continue
            with member.open() as stream:
                if options.include or not discovery.is_companion(member.label):
                    file = _member_file(archive, member.label, page_ids)
                    yield file, ByteSource(file.path, stream)
                    continue
                companions.append(member.label)
                if not has_collection():
                    # One byte over the limit is enough to refuse the file later.
                    sizes.append(waiting.write(stream.read(sources.MAX_RECORD_BYTES + 1)))

        if has_collection():
            discovery.notice_left_out(archive.path, companions, discovery.NOT_DOCUMENTS)
            return
        waiting.seek(0)
        for label, size in zip(companions, sizes, strict=True):
            file = _member_file(archive, label, page_ids)
            if size > sources.MAX_RECORD_BYTES:
                remedy = f"name it with {option('include')}"
                raise sources.too_large(file.path, None, "the file", remedy)
            with sources.decompressed(io.BytesIO(waiting.read(size)), file.path) as stream:
                yield file, ByteSource(file.path, stream)


def _member_file(archive: SourceFile, label: str, page_ids: set[str]) -> SourceFile:
    """Name a member as if it were unpacked where the archive lies, and note its id as taken."""
    folder, slash, _ = archive.label.rpartition("/")
    file = SourceFile.labelled(f"{archive.path}/{label}", folder + slash + label, found=True)
    if file.page_id in page_ids:
        return replace(file, page_id=file.label)
    page_ids.add(file.page_id)
    return file
