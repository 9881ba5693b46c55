"""The `ir-lm` command: its list of subcommands, and how errors and notices reach the user."""

import gc
import io
import logging
import os
import shlex
import sys
from collections.abc import Sequence
from pkgutil import resolve_name

from cyclopts import App, CycloptsError, Group, Parameter, UnknownOptionError, UnusedCliTokensError

from ir_lm import __version__, progress
from ir_lm.cli.output import printable
from ir_lm.cli.spelling import as_flag
from ir_lm.errors import IrLmError, notices
from ir_lm.options import spelling_options

COMMANDS = {
    "Start here": {"demo": "demo:demo"},
    "Index": {
        "index": "index:index",
        "add": "index:add",
        "delete": "index:delete",
        "compact": "index:compact",
        "import": "exchange:app",
        "export": "export:app",
    },
    "Search": {
        "search": "search:search",
        "run": "search:run",
        "rerank": "search:rerank",
        "suggest": "suggest:suggest",
        "serve": "serve:serve",
    },
    "Evaluate": {
        "evaluate": "evaluate:evaluate",
        "experiment": "experiment:experiment",
        "tune": "tune:tune",
    },
    "Inspect": {
        "info": "inspect:info",
        "analyze": "inspect:analyze",
        "verify": "inspect:verify",
    },
    "Language models": {"lm": "lm.app:app"},
}
"""Where each command is in this package, under its heading in the help."""
_ALLOCATIONS_PER_COLLECTION = 200_000


def _app(first_argument: str | None) -> App:
    """With only the command that is named, so that no other's module is imported; or with all."""
    app = App(
        name="ir-lm",
        help="Index, search and evaluate with exact query likelihood.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    is_named = any(first_argument in commands for commands in COMMANDS.values())
    for order, (heading, commands) in enumerate(COMMANDS.items()):
        group = Group(heading, sort_key=order)
        for place, (name, location) in enumerate(commands.items()):
            if name == first_argument or not is_named:
                app.command(resolve_name(f"ir_lm.cli.commands.{location}"), name=name)
                app[name].group, app[name].sort_key = group, place
    app["--help"].group = app["--version"].group = Group("Options", sort_key=len(COMMANDS))
    return app


class _NoticePrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(f"note: {printable(record.getMessage(), keep_lines=True)}", file=sys.stderr)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Results hold text in any script, which the code page of a Windows pipe cannot.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    printer, level = _NoticePrinter(), notices.level
    notices.addHandler(printer)
    notices.setLevel(logging.INFO)
    try:
        with progress.shown(), spelling_options(as_flag):
            _app(next(iter(arguments), None))(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        return _fail(_explained(error), status=2)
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


def _explained(error: CycloptsError) -> str:
    if isinstance(error, UnusedCliTokensError):
        extra = shlex.join(error.unused_tokens or ())
        return f"too many arguments ({extra}); put quotes around a query or path that has spaces"
    if isinstance(error, UnknownOptionError):
        names = [each.names[0] for each in error.argument_collection if each.show and each.names]
        options = ", ".join(name for name in names if name.startswith("-")) or "none"
        return f"{error} The options are: {options}"
    return str(error)


def _fail(message: str, status: int = 1) -> int:
    print(f"error: {printable(message, keep_lines=True)}", file=sys.stderr)
    return status
