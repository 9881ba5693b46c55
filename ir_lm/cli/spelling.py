"""How the shell writes a command, or an option that a library message names."""

import re
import shlex
import sys
from collections.abc import Iterable, Mapping

IRREGULAR_FLAGS = {
    "allowed_hosts": "--allow-host",
    "allowed_origins": "--allow-origin",
    "field": "--topic-field",
    "grid": "--sweep",
    "ids": "--topic-ids",
    "k": "-k",
    "measures": "--measure",
    "metadata_fields": "--metadata-field",
    "n": "-n",
    "text_fields": "--text-field",
}
"""The options whose flag is not simply their Python name with hyphens."""

_PLAIN_ON_WINDOWS = re.compile(r"[\w+=:./\\-]+")


def as_typed(arguments: Iterable[str]) -> str:
    """The arguments as they would be typed on this system, in quotes where they need them."""
    if sys.platform == "win32":
        return " ".join(map(_quoted_for_windows, arguments))
    return shlex.join(arguments)


def _quoted_for_windows(argument: str) -> str:
    """The Command Prompt knows only double quotes, and without them `>` would write a file."""
    if _PLAIN_ON_WINDOWS.fullmatch(argument):
        return argument
    # Backslashes are doubled before a quotation mark, also before the closing one.
    escaped = re.sub(r'(\\+)(?="|\Z)', r"\1\1", argument).replace('"', '""')
    return f'"{escaped}"'


def as_flag(name: str, value: object) -> str:
    """The shell's spelling of the option that Python calls `name`, with a value unless it is `...`.

    >>> as_flag("duplicates", "replace"), as_flag("overwrite", True), as_flag("operators", False)
    ('--duplicates replace', '--overwrite', '--no-operators')
    >>> as_flag("text_fields", ...), as_flag("where", "year=2000")
    ('--text-field', '--where year=2000')
    """
    if (name, value) == ("operators", "lenient"):
        return "--lenient"
    flag = IRREGULAR_FLAGS.get(name) or "--" + name.rstrip("_").replace("_", "-")
    if value is ... or value is True:
        return flag
    if value is False:
        return "--no-" + flag.removeprefix("--")
    if isinstance(value, Mapping):
        pairs = [_as_pair(name, key, values) for key, values in value.items()]
        return " ".join(as_typed([flag, pair]) for pair in pairs)
    return as_typed([flag, _as_argument(value)])


def _as_pair(name: str, key: str, values: object) -> str:
    """`KEY=VALUE`. In a grid, a parameter that is to take its usual values stands alone."""
    return key if name == "grid" and values is None else f"{key}={_as_argument(values)}"


def _as_argument(value: object) -> str:
    if value is None:
        return "none"
    if isinstance(value, list | tuple):
        return ",".join(map(str, value))
    return str(value)
