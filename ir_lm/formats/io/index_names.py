"""The files that mark a folder as an index. Readers need them too, to pass over one."""

from pathlib import Path

MANIFEST_NAME = "ir-lm-manifest.json"
LOCK_NAME = "ir-lm.lock"
QUEUE_NAME = "ir-lm-queue.lock"
LOCK_NAMES = frozenset([LOCK_NAME, QUEUE_NAME])


def holds_index(folder: Path) -> bool:
    """Whether an index has been committed to the folder."""
    return (folder / MANIFEST_NAME).is_file()
