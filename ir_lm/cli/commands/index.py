"""The commands that write an index."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import (
    OUTPUT,
    EncoderOption,
    Flag,
    Repeated,
    WaitOption,
    expanded,
    gather_ids,
)
from ir_lm.cli.options.build import AddOptions, AnalysisOptions, CompactOptions, IndexOptions
from ir_lm.cli.options.documents import ReadingOptions
from ir_lm.errors import ParameterError
from ir_lm.storage.build_options import DuplicatePolicy

if TYPE_CHECKING:
    from ir_lm.index import Index

Sources = Annotated[str, Parameter(name="source", required=True, allow_leading_hyphen=False)]


def index(
    *sources: Sources,
    index: Path,
    scheduler: str | None = None,
    shards: int | None = None,
    analysis: AnalysisOptions = AnalysisOptions(),
    writing: IndexOptions = IndexOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Build an index of files or folders.

    Parameters
    ----------
    sources
        Files, folders or archives of documents; - is standard input, and irds:NAME a data set.
    index
        The folder to build it in.
    scheduler
        Have the workers of this Dask scheduler read the files and build the index, on storage
        that they share. With local, a cluster is started on this machine.
    shards
        With --scheduler, into how many parts. By default, one for each thread of the workers.
    """
    from ir_lm.index import Index

    if shards is not None and scheduler is None:
        raise ParameterError("--shards needs --scheduler, with an address or local")
    documents = reading.documents(expanded(sources))
    keywords = analysis.as_keywords(documents) | writing.as_keywords()
    if scheduler is None:
        built = Index.build(documents, index, **keywords)
    else:
        from ir_lm.integrations.cluster import Cluster

        with Cluster(scheduler) as cluster:
            built = cluster.build(documents, index, shards=shards, **keywords)
    facts = built.info()
    empty = f" ({facts['empty_documents']:,} with no terms)" if facts["empty_documents"] else ""
    print(f"indexed {_size(built)}{empty} and {facts['terms']:,} terms")


def add(
    directory: Path,
    /,
    *sources: Sources,
    encoder: EncoderOption = None,
    wait: WaitOption = None,
    writing: AddOptions = AddOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Add documents to an index, or replace them.

    Parameters
    ----------
    directory
        The index.
    sources
        Files, folders or archives of documents; - is standard input, and irds:NAME a data set.
    """
    from ir_lm.index import Index

    opened = Index.open(directory, encoder=encoder, wait=wait)
    new, replaced, skipped = opened.add(
        reading.documents(expanded(sources)), **writing.as_keywords()
    )
    print(f"added {new:,}, replaced {replaced:,}, skipped {skipped:,}; {_size(opened)}")


def sync(
    directory: Path,
    folder: Path,
    /,
    *,
    force: Flag = False,
    duplicates: DuplicatePolicy | None = None,
    encoder: EncoderOption = None,
    wait: WaitOption = None,
    resources: CompactOptions = CompactOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Bring an index up to date with a folder's new, changed and removed files.

    Parameters
    ----------
    directory
        The index.
    folder
        The folder, wherever it is now. It is read with the options that it was indexed with, and
        any that are given here change those.
    force
        Go on even though the folder is empty, or seems to be another.
    duplicates
        For an id that is already there: stop, keep the old document, or keep the new one.
    """
    from ir_lm.index import Index

    opened = Index.open(directory, encoder=encoder, wait=wait)
    files = opened.sync(
        folder, force=force, duplicates=duplicates, **resources.as_keywords(), **reading.given()
    )
    counts = ", ".join(f"{count:,} {kind}" for kind, count in files._asdict().items())
    print(f"files: {counts}; {_size(opened)}")


def delete(
    directory: Path,
    /,
    *ids: str,
    ids_from: Path | None = None,
    where: Repeated = (),
    ignore_missing: Flag = False,
    wait: WaitOption = None,
) -> None:
    """Delete documents from an index.

    Parameters
    ----------
    directory
        The index.
    ids
        The documents.
    ids_from
        A file of more ids, one a line; - is standard input.
    where
        In place of ids, delete every document that meets this condition, such as 'year<2000'.
        Repeat it as for search.
    ignore_missing
        Pass over ids that are not there, instead of stopping with nothing deleted.
    """
    from ir_lm.index import Index

    opened = Index.open(directory, wait=wait)
    listed = gather_ids(ids, ids_from) if ids or ids_from or not where else None
    deleted = opened.delete(listed, where=where or None, ignore_missing=ignore_missing)
    print(f"deleted {deleted:,}; {_size(opened)}")


def compact(
    directory: Path, /, *, wait: WaitOption = None, resources: CompactOptions = CompactOptions()
) -> None:
    """Merge an index's segments, and erase what was deleted.

    Parameters
    ----------
    directory
        The index.
    """
    from ir_lm.index import Index

    opened = Index.open(directory, wait=wait)
    before = _segments_and_size(opened)
    opened.compact(**resources.as_keywords())
    print(f"segments: {before} -> {_segments_and_size(opened)}")


def backup(directory: Path, /, *, output: Annotated[Path, OUTPUT], overwrite: Flag = False) -> None:
    """Copy an index as its last commit left it, even while others write to it.

    Parameters
    ----------
    directory
        The index.
    output
        The folder for the copy, which is an index like any other.
    overwrite
        Replace the index that is there. Of an earlier backup, only what has changed is copied.
    """
    from ir_lm.storage.files.folder import DiskFolder
    from ir_lm.storage.reader.reports import size_in_words
    from ir_lm.storage.writer.backup import back_up

    # The index is not opened as a whole, since that needs any tokenizer that it was built with.
    copy = back_up(DiskFolder(directory), DiskFolder(output), overwrite=overwrite)
    print(f"copied {size_in_words(copy)} to {output}")


def _size(opened: "Index") -> str:
    from ir_lm.storage.reader.reports import size_in_words

    return size_in_words(opened.snapshot)


def _segments_and_size(opened: "Index") -> str:
    facts = opened.info()
    return f"{facts['segments']} ({facts['bytes'] / 1e6:,.1f} MB)"
