"""The kinds of argument that many commands take."""

import os
from collections.abc import Sequence
from glob import glob
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from ir_lm.errors import ParameterError

Flag = Annotated[bool, Parameter(show_default=False)]
"""A switch that is off unless it is given."""

Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]
"""A flag that may be given many times, with one value each time."""

Several = Annotated[Repeated, Parameter(consume_multiple=True)]
"""The same, but it also takes many values at once, as a shell's wildcard gives them."""

JsonOption = Annotated[Flag, Parameter(name="--json", help="Print JSON.")]
EncoderOption = Annotated[
    str | None,
    Parameter(
        help="The model that the index was built with, if it has moved or is yet to be downloaded."
    ),
]
WaitOption = Annotated[
    float | None, Parameter(help="How many seconds to wait for other writers. By default, 30.")
]
VectorsOption = Annotated[
    Path | None,
    Parameter(
        help="The topics' vectors, if the index has ready-made ones: a .npy file with a row for"
        ' each topic, or JSON lines with an "id" and a "vector".'
    ),
]
EncodingOption = Annotated[str, Parameter(help="The encoding of the files, such as latin-1.")]

# These give a flag its names, and leave its type and help to each command.
DEPTH = Parameter(name=["--k", "-k"])
OUTPUT = Parameter(alias="-o")


def expanded(paths: Sequence[str]) -> tuple[str, ...]:
    """The paths, with the matches of any `*` or `?`, which the shells of Windows leave to us.

    A path that exists is no pattern, and one that matches nothing is left for its reader to report.
    """
    found: list[str] = []
    for path in paths:
        is_pattern = ("*" in path or "?" in path) and not os.path.lexists(path)
        # On Windows a bracket is an ordinary character.
        matches = glob(path.replace("[", "[[]")) if is_pattern else []  # noqa: PTH207
        found += sorted(matches) or [path]
    return tuple(found)


def gather_ids(given: Sequence[str], path: Path | None) -> list[str]:
    """The ids that were typed, and then those in the file of `--ids-from`."""
    from ir_lm.formats.io.id_lists import read_ids

    if path is not None:
        return [*given, *read_ids(path)]
    if not given:
        raise ParameterError("name at least one id, or a file of them with --ids-from")
    return list(given)
