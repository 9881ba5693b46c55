"""The commands that list what there is to choose from.

The lists come from the library's registries. They are commands, and no part of the help, since
reading a registry loads NumPy or Numba.
"""

import shutil
import textwrap
from typing import TYPE_CHECKING

from ir_lm.cli.options.arguments import JsonOption
from ir_lm.cli.output import print_json

if TYPE_CHECKING:
    from ir_lm.ranking.menu import Setting

_NAME_COLUMNS = 15
_MOST_COLUMNS = 100


def models(*, as_json: JsonOption = False) -> None:
    """List the models, stages, presets and rerankers, with their parameters."""
    from ir_lm.ranking import menu

    choices = menu.choices() + menu.rerankers()
    if as_json:
        print_json(choices)
        return
    for kind in ("model", "stage", "preset", "reranker"):
        print(f"{kind.capitalize()}s")
        for choice in choices:
            if choice.kind == kind:
                _print_entry(choice.name, choice.description)
                if choice.parameters:
                    _print_entry("", ", ".join(map(_with_default, choice.parameters)))
        print()
    print("Each parameter is shown with its default. To use them, write for example:")
    print("  --model jm:lambda=0.3+rm3:terms=10")


def formats() -> None:
    """List the formats that documents may be in."""
    from ir_lm.formats.documents.registry import FORMATS

    for document_format in FORMATS:
        description = document_format.summary
        if document_format.suffixes:
            description += f" (.{', .'.join(document_format.suffixes)})"
        _print_entry(", ".join(document_format.names), description)
    print("\nA file's format is told from its suffix or its content. To name it, give --format.")


def _with_default(setting: "Setting") -> str:
    """As in `mu=1000`, or `background=cf|df` with the default first."""
    from ir_lm.parameters.values import write_value

    others = [choice for choice in setting.choices if choice != setting.default]
    return f"{setting.name}={'|'.join([write_value(setting.default), *others])}"


def _print_entry(name: str, text: str) -> None:
    """Print the name, with the text wrapped in a column beside it."""
    wrapped = textwrap.fill(
        text,
        width=min(shutil.get_terminal_size().columns, _MOST_COLUMNS),
        initial_indent=f"  {name} ".ljust(_NAME_COLUMNS),
        subsequent_indent=" " * _NAME_COLUMNS,
    )
    print(wrapped)
