"""What documents, topics, judgements and runs share: data sets, and options of their own."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import TYPE_CHECKING, Any

from ir_lm.errors import ParameterError
from ir_lm.integrations import DATASET_PREFIX
from ir_lm.options import current_spelling, option, spelling_options

if TYPE_CHECKING:
    from ir_lm.formats.documents.source import DocumentSource
    from ir_lm.integrations.datasets import Dataset


def is_dataset(source: str | os.PathLike[str]) -> bool:
    """Whether the argument is `irds:NAME`, which stands for a data set wherever a file may."""
    return os.fspath(source).startswith(DATASET_PREFIX)


def load_dataset(source: str | os.PathLike[str]) -> "Dataset":
    """The data set of ir_datasets that `irds:NAME` names."""
    from ir_lm.integrations.datasets import Dataset

    # A Path on Windows has turned the name's slashes round.
    return Dataset(os.fspath(source).replace(os.sep, "/"))


def documents_of(sources: Sequence[str | os.PathLike[str]], **reading: Any) -> "DocumentSource":
    """The documents of these files, or of one data set. None is read until it is needed."""
    from ir_lm.formats.documents.source import read_documents

    read: Callable[..., DocumentSource]
    if not any(map(is_dataset, sources)):
        read = partial(read_documents, *sources)
    elif len(sources) == 1:
        read = load_dataset(sources[0]).documents
    else:
        raise ParameterError("give an irds: data set alone; `ir-lm add` adds more to it")
    return read(**reading)


def own_options(file: str, *names: str) -> AbstractContextManager[None]:
    """In this block, messages call these options the file's own, as in --qrels-encoding."""
    spell = current_spelling()
    return spelling_options(
        lambda name, value: spell(f"{file}_{name}" if name in names else name, value)
    )


def listed_names(values: Sequence[str]) -> list[str]:
    """The names that an option gives by being repeated, or between commas."""
    names = [name.strip() for name in ",".join(values).split(",")]
    return [name for name in names if name]


def picked_columns(name: str, values: Sequence[str]) -> dict[str, str | None]:
    """The column of each role, from an option's texts, such as `document=sku,grade=none`."""
    columns = {}
    for setting in listed_names(values):
        role, _, column = map(str.strip, setting.partition("="))
        if not column:
            raise ParameterError(
                f"{option(name)} takes ROLE=COLUMN, as in document=sku; not {setting!r}"
            )
        columns[role] = None if column == "none" else column
    return columns
