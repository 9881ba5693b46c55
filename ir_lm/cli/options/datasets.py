"""`irds:NAME`, which stands for a data set of ir_datasets wherever a file of its parts may."""

import os
from typing import TYPE_CHECKING

from ir_lm.formats.io.sources import PathLike
from ir_lm.integrations import DATASET_PREFIX

if TYPE_CHECKING:
    from ir_lm.integrations.datasets import Dataset


def is_dataset(source: PathLike) -> bool:
    return os.fspath(source).startswith(DATASET_PREFIX)


def load_dataset(source: PathLike) -> "Dataset":
    from ir_lm.integrations.datasets import Dataset

    # A Path on Windows has turned the name's slashes round.
    return Dataset(os.fspath(source).replace(os.sep, "/"))
