"""The commands that write an index."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ir_lm.cli.options.arguments import Flag
from ir_lm.cli.options.build import AnalysisOptions, ResourceOptions, WritingOptions
from ir_lm.cli.options.documents import ReadingOptions
from ir_lm.cli.options.ranking import gather_ids
from ir_lm.errors import ParameterError

Sources = Annotated[str, Parameter(name="source", required=True, allow_leading_hyphen=False)]


def index(
    *sources: Sources,
    index: Path,
    minimal: Flag = False,
    overwrite: Flag = False,
    scheduler: str | None = None,
    shards: int | None = None,
    analysis: AnalysisOptions = AnalysisOptions(),
    writing: WritingOptions = WritingOptions(),
    reading: ReadingOptions = ReadingOptions(),
) -> None:
    """Build an index of files or folders.

    Parameters
    ----------
    sources
        Files, folders or archives of documents; - is standard input, and irds:NAME a data set.
    index
        The folder to build it in.
    minimal
        Keep counts only: no positions, fields, text or metadata.
    overwrite
        Replace the index that is there. Other files are never touched.
    scheduler
        Have the workers of this Dask scheduler read the files and build the index, on storage
        that they share. With local, a cluster is started on this machine.
    shards
        With --scheduler, into how many parts. By default, one for each thread of the workers.
    """
    from ir_lm.index import Index

    documents = reading.documents(sources)
    keywords = analysis.as_keywords(documents) | writing.as_keywords()
    keywords |= {"minimal": minimal, "overwrite": overwrite}
    if scheduler is not None:
        from ir_lm.integrations.cluster import Cluster

        with Cluster(scheduler) as cluster:
            facts = cluster.build(documents, index, shards=shards, **keywords).info()
    elif shards is None:
        facts = Index.build(documents, index, **keywords).info()
    else:
        raise ParameterError("--shards needs --scheduler, with an address or local")
    empty = f" ({facts['empty_documents']:,} with no terms)" if facts["empty_documents"] else ""
    print(f"indexed {facts['documents']:,} documents{empty} and {facts['terms']:,} terms")


def add(
    directory: Path,
    /,
    *sources: Sources,
    writing: WritingOptions = WritingOptions(),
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

    opened = Index.open(directory)
    new, replaced, skipped = opened.add(reading.documents(sources), **writing.as_keywords())
    print(f"added {new:,}, replaced {replaced:,}, skipped {skipped:,}; {len(opened):,} documents")


def delete(
    directory: Path, /, *ids: str, ids_from: Path | None = None, ignore_missing: Flag = False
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
    ignore_missing
        Pass over ids that are not there, instead of stopping with nothing deleted.
    """
    from ir_lm.index import Index

    opened = Index.open(directory)
    deleted = opened.delete(gather_ids(ids, ids_from), ignore_missing=ignore_missing)
    print(f"deleted {deleted:,}; {len(opened):,} documents")


def compact(directory: Path, /, *, resources: ResourceOptions = ResourceOptions()) -> None:
    """Merge an index's segments, and erase what was deleted.

    Parameters
    ----------
    directory
        The index.
    """
    from ir_lm.index import Index

    opened = Index.open(directory)
    before = opened.info()
    opened.compact(**resources.as_keywords())
    sizes = [f"{it['segments']} ({it['bytes'] / 1e6:,.1f} MB)" for it in (before, opened.info())]
    print(f"segments: {' -> '.join(sizes)}")
