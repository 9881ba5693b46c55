"""The `ir-lm` command: its list of subcommands, and how errors and notices reach the user."""

import gc
import io
import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from ir_lm import progress
from ir_lm.cli.output import printable
from ir_lm.errors import IrLmError, notices

# A command's module is imported only when it runs or its help is shown.
COMMANDS = {
    "demo": "demo:demo",
    "index": "indexing:index",
    "add": "indexing:add",
    "delete": "indexing:delete",
    "compact": "indexing:compact",
    "search": "searching:search",
    "run": "searching:run",
    "rerank": "searching:rerank",
    "info": "inspecting:info",
    "analyze": "inspecting:analyze",
    "verify": "inspecting:verify",
    "import": "importing:app",
    "export": "exporting:app",
    "evaluate": "evaluate:evaluate",
    "experiment": "experiment:experiment",
    "tune": "tune:tune",
    "serve": "serve:serve",
    "suggest": "suggest:suggest",
    "lm": "lm:app",
}
_ALLOCATIONS_PER_COLLECTION = 200_000


def _version() -> str:
    from importlib.metadata import version

    return version("ir-lm")


app = App(
    name="ir-lm",
    help="Index, search and evaluate with exact query likelihood.",
    version=_version,
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)
for _name, _target in COMMANDS.items():
    app.command(f"ir_lm.cli.{_target}", name=_name)


class _NoticePrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(f"note: {printable(record.getMessage(), keep_lines=True)}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results hold text in any script, which the code page of a Windows pipe cannot.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    printer, level = _NoticePrinter(), notices.level
    notices.addHandler(printer)
    notices.setLevel(logging.INFO)
    try:
        with progress.shown():
            app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        return _fail(str(error), status=2)
    except BrokenPipeError:
        # The reader left, as `head` does; keep the interpreter's last flush quiet too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except IrLmError as error:
        return _fail(str(error))
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    finally:
        notices.removeHandler(printer)
        notices.setLevel(level)
    return 0


def run_and_exit() -> None:
    """The command's entry point. Importing Numba makes many objects and no garbage, so looking for
    garbage less often, and not at all on the way out, saves a fifth of a short command."""
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    status = main()
    gc.freeze()
    sys.exit(status)


def _fail(message: str, status: int = 1) -> int:
    print(f"error: {printable(message, keep_lines=True)}", file=sys.stderr)
    return status
