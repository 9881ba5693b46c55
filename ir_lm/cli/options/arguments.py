"""The kinds of argument that many commands take."""

from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter

Flag = Annotated[bool, Parameter(show_default=False)]
Repeated = Annotated[tuple[str, ...], Parameter(show_default=False)]
JsonOption = Annotated[Flag, Parameter(name="--json", help="Print JSON.")]
DEPTH = Parameter(name=["--k", "-k"])
OUTPUT = Parameter(alias="-o")


def listed_names(flags: Sequence[str]) -> list[str]:
    """The names that a flag gives by being repeated, or between commas."""
    return [name.strip() for flag in flags for name in flag.split(",") if name.strip()]
