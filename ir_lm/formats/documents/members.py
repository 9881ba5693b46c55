"""Which files of an archive are documents, and what each is called.

The rules are those of a folder. But an archive is read in one pass, so what lies beside a companion
is known only at its end. Until then the companions, such as a README, wait in a temporary file.
"""

import io
import tempfile
from collections.abc import Callable, Generator, Iterable
from typing import NamedTuple

from ir_lm.formats.documents import companions
from ir_lm.formats.documents.companions import Evidence
from ir_lm.formats.documents.left_out import COMPANIONS, LeftOut, reason_not_to_read
from ir_lm.formats.documents.naming import SourceFile, portable, short_id
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.documents.patterns import FilePatterns
from ir_lm.formats.io import sources
from ir_lm.formats.io.archives import ArchiveMember
from ir_lm.formats.io.sources import ByteSource
from ir_lm.options import option

_WAITING_IN_MEMORY_BYTES = 4 << 20
"""Companions that take more than this together wait on disk."""


class _WaitingMember(NamedTuple):
    label: str
    left_out_when: Evidence
    offset: int
    size: int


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
    patterns = FilePatterns(options)
    left_out = LeftOut()
    evidence = Evidence.NONE
    waiting: list[_WaitingMember] = []
    with tempfile.SpooledTemporaryFile(_WAITING_IN_MEMORY_BYTES) as spool:
        for member in members:
            label = portable(member.label)
            if not patterns.chooses(label):
                continue
            if reason := reason_not_to_read(label, options):
                left_out.add(label, reason)
                continue
            condition = Evidence.NONE if options.include else companions.left_out_beside(label)
            evidence |= companions.evidence_of(label, condition)
            if condition & evidence:
                left_out.add(label, COMPANIONS)
                continue
            with member.open() as stream:
                if companions.is_likely_documents(condition):
                    file = _member_file(archive, label, page_ids, options)
                    yield file, ByteSource(file.path, stream)
                else:
                    # One byte over the limit is enough to refuse the file later.
                    offset = spool.tell()
                    size = spool.write(stream.read(sources.MAX_RECORD_BYTES + 1))
                    waiting.append(_WaitingMember(label, condition, offset, size))
            if has_collection():
                evidence |= Evidence.COLLECTION

        for label, condition, offset, size in waiting:
            if condition & evidence:
                left_out.add(label, COMPANIONS)
                continue
            file = _member_file(archive, label, page_ids, options)
            if size > sources.MAX_RECORD_BYTES:
                remedy = f"name it with {option('include')}"
                raise sources.too_large(file.path, None, "the file", remedy)
            spool.seek(offset)
            with sources.decompressed(io.BytesIO(spool.read(size)), file.path) as stream:
                yield file, ByteSource(file.path, stream)
    left_out.report(archive.path)
    if not archive.found:  # Otherwise the patterns may be meant for what lies beside it.
        patterns.report([archive.path], page_ids)


def _member_file(
    archive: SourceFile, label: str, page_ids: set[str], options: ReadOptions
) -> SourceFile:
    """Name a member as if it were unpacked where the archive lies, and note its id as taken."""
    folder, slash, _ = archive.label.rpartition("/")
    unpacked = folder + slash + label
    page_id = short_id(unpacked)
    if options.keep_suffixes or page_id in page_ids:
        page_id = unpacked
    page_ids.add(page_id)
    return SourceFile(f"{archive.path}/{label}", unpacked, page_id, found=True)
