"""The methods of an index that write."""

from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ir_lm.errors import ParameterError
from ir_lm.formats.io.sources import PathLike
from ir_lm.index.handle import IndexHandle
from ir_lm.options import option
from ir_lm.ranking.query.conditions import Where, parse_conditions
from ir_lm.ranking.query.exclusion import chosen_for_deletion
from ir_lm.ranking.query.queries import id_list
from ir_lm.storage.build_options import BuildOptions, DuplicatePolicy
from ir_lm.storage.files.folder import DiskFolder

if TYPE_CHECKING:
    from ir_lm.storage.writer.sync import Synced
    from ir_lm.storage.writer.transaction import Added


class IndexUpdates(IndexHandle):
    """Adding, deleting, compacting and backing up."""

    def add(
        self,
        documents: Any,
        *,
        duplicates: DuplicatePolicy = BuildOptions.duplicates,
        memory: int | str = BuildOptions.memory,
        threads: int | None = None,
        **reading: Any,
    ) -> "Added":
        """Add documents and commit them. If it fails, nothing is added.

        Parameters
        ----------
        documents
            Anything that `build` takes. A file of a folder that was indexed gets the id that it has
            in the folder and, if it is one document, replaces that. It is read with the folder's
            options, except for those that are given.
        duplicates
            What to do with an id that is already there: "error" stops, "skip" keeps the old
            document, and "replace" keeps the new one.
        memory, threads, **reading
            As for `build`.

        Returns
        -------
        Added
            How many documents were `new`, `replaced` and `skipped`.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon"})
        >>> index.add({"a": "full moon", "b": "sea"}, duplicates="replace")
        Added(new=1, replaced=1, skipped=0)
        """
        from ir_lm.formats.documents.source import with_options
        from ir_lm.storage.writer import changes

        options = BuildOptions(duplicates=duplicates, memory=memory, threads=threads)
        documents = with_options(documents, reading)
        snapshot, added = changes.add(
            self.snapshot, documents, self._tokenizer, self._encoder, options
        )
        self._follow(snapshot)
        return added

    def sync(
        self,
        folder: PathLike,
        *,
        force: bool = False,
        duplicates: DuplicatePolicy | None = None,
        memory: int | str = BuildOptions.memory,
        threads: int | None = None,
        **reading: Any,
    ) -> "Synced":
        """Follow a folder's new, changed and removed files in one commit, reading only those.

        Documents that came from elsewhere stay. If nothing has changed, nothing is committed.

        Parameters
        ----------
        folder
            A folder that was indexed, wherever it is now, or the first folder of an empty index.
        force
            Whether to go on even though the folder is empty, or seems to be another.
        duplicates
            As for `add`. By default the folder's files are treated as when it was indexed, and an
            id that a document from elsewhere has is an error.
        memory, threads
            As for `build`.
        **reading
            Options of `read_documents`, to change those that the folder was indexed with.

        Returns
        -------
        Synced
            How many files were `new`, `changed`, `removed` and `unchanged`.

        Examples
        --------
        >>> from ir_lm import Index
        >>> from pathlib import Path
        >>> Path("notes").mkdir()
        >>> _ = Path("notes/moon.txt").write_text("The moon pulls.")
        >>> index = Index.build("notes")
        >>> _ = Path("notes/sea.txt").write_text("The sea follows.")
        >>> index.sync("notes")
        Synced(new=1, changed=0, removed=0, unchanged=1)
        """
        from ir_lm.storage.writer.sync import SyncRequest, sync

        options = BuildOptions(duplicates=duplicates or "error", memory=memory, threads=threads)
        request = SyncRequest(folder, reading, duplicates, force)
        snapshot, synced = sync(self.snapshot, request, self._tokenizer, self._encoder, options)
        self._follow(snapshot)
        return synced

    def delete(
        self,
        ids: str | Iterable[str] | None = None,
        *,
        where: Where | None = None,
        ignore_missing: bool = False,
    ) -> int:
        """Delete documents and commit that. They stop counting in every statistic at once.

        Parameters
        ----------
        ids
            One id, or several.
        where
            In place of ids, conditions as for `search`, which are applied to the latest commit.
        ignore_missing
            Whether to pass over an unknown id. Otherwise it is an error, and nothing is deleted.

        Returns
        -------
        int
            How many documents were deleted.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "moon", "b": "sea"}).delete(["a", "z"], ignore_missing=True)
        1
        >>> Index.build({"a/1": "moon", "b/1": "sea"}).delete(where={"id": {"prefix": "a/"}})
        1
        """
        from ir_lm.storage.writer import changes

        if ids is not None and where is None:
            snapshot, deleted = changes.delete(self.snapshot, id_list(ids), ignore_missing)
        elif ids is None and where is not None:
            choose = partial(chosen_for_deletion, conditions=parse_conditions(where))
            snapshot, deleted = changes.delete_chosen(self.snapshot, choose)
        else:
            raise ParameterError(f"delete either by ids or by {option('where')}")
        self._follow(snapshot)
        return deleted

    def compact(
        self, *, memory: int | str = BuildOptions.memory, threads: int | None = None
    ) -> None:
        """Merge the segments and drop what was deleted. Results stay the same.

        Parameters
        ----------
        memory, threads
            As for `build`.

        Examples
        --------
        >>> from ir_lm import Index
        >>> index = Index.build({"a": "moon", "b": "sea"})
        >>> index.delete("a")
        1
        >>> index.compact()
        >>> index.info()["deleted_documents"]
        0
        """
        from ir_lm.storage.writer import changes

        options = BuildOptions(memory=memory, threads=threads)
        self._follow(changes.compact(self.snapshot, options))

    def backup(self, path: PathLike, *, overwrite: bool = False) -> None:
        """Copy the index as its last commit left it, even while others write to it.

        Parameters
        ----------
        path
            The folder for the copy, which is an index like any other.
        overwrite
            Whether to replace an index that is there. Of an earlier backup, only what has changed
            is copied.

        Examples
        --------
        >>> from ir_lm import Index
        >>> Index.build({"a": "moon"}).backup("copy")
        >>> Index.open("copy").ids()
        ['a']
        """
        from ir_lm.storage.writer.backup import back_up

        back_up(self.snapshot.folder, DiskFolder(Path(path)), overwrite=overwrite)
