"""Copying one commit of an index to another folder, while writers go on.

A snapshot's files never change, and stay readable even once a writer has removed them. So the copy
needs no lock on the index, and is committed in its own folder as any other write is.
"""

from ir_lm import progress
from ir_lm.errors import StorageError
from ir_lm.storage.files.folder import DiskFolder, Folder
from ir_lm.storage.files.manifest import entries_named_by
from ir_lm.storage.reader.snapshot import Snapshot
from ir_lm.storage.writer.transaction import occupying


def back_up(source: Folder, target: DiskFolder, *, overwrite: bool) -> Snapshot:
    """Copy the last commit, and return the copy. Any index that is there stays whole until then."""
    if source.path and source.path.resolve() == target.path.resolve():
        raise StorageError(f"{target} is the index itself; choose another folder for its backup")
    snapshot = Snapshot.latest(source)
    files = {file.fingerprint: file for file in snapshot.files()}
    entries = entries_named_by(snapshot.encoded_manifest, source)
    size = sum(files[entry.fingerprint].nbytes for entry in entries)

    with occupying(target, overwrite), progress.task("Copying", size) as advance:
        for entry in entries:
            file = files[entry.fingerprint]
            # An earlier backup has the segments that no merge has touched since.
            if not target.has_sound(entry):
                # A damaged index must not take the place of a good backup.
                file.verify()
                target.put(entry, file)
            file.release_pages()
            advance(file.nbytes)
        copy = Snapshot(target, snapshot.encoded_manifest)
        target.commit(snapshot.encoded_manifest)
    return copy
