"""The `ir-lm` command: its list of subcommands, and how errors and notices reach the user."""

import errno
import io
import logging
import os
import stat
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import TextIO

from cyclopts import App, CycloptsError, Group, Parameter, UnknownOptionError, UnusedCliTokensError

from ir_lm import __version__, progress
from ir_lm.cli.command_line import running
from ir_lm.cli.spelling import as_flag, as_typed
from ir_lm.display import printable
from ir_lm.errors import IrLmError, notices
from ir_lm.interpreter import run_as_program
from ir_lm.options import spelling_options

COMMANDS = {
    "Start here": {"demo": "demo:demo", "compile": "compile:compile_all"},
    "Index": {
        "index": "index:index",
        "add": "index:add",
        "sync": "index:sync",
        "delete": "index:delete",
        "compact": "index:compact",
        "backup": "index:backup",
        "import": "exchange:import_app",
        "export": "exchange:export_app",
        "formats": "listings:formats",
    },
    "Search": {
        "search": "search:search",
        "run": "search:run",
        "rerank": "search:rerank",
        "fuse": "fuse:fuse",
        "suggest": "search:suggest",
        "serve": "serve:serve",
        "models": "listings:models",
    },
    "Evaluate": {
        "evaluate": "evaluate:evaluate",
        "ranks": "ranks:ranks",
        "experiment": "experiment:experiment",
        "tune": "tune:tune",
        "features": "features:features",
        "clarity": "features:clarity",
    },
    "Inspect": {
        "info": "inspect:info",
        "analyze": "inspect:analyze",
        "verify": "inspect:verify",
    },
    "Language models": {"lm": "lm:app"},
}
"""Under each heading of the help, its commands, as `module:name` within `ir_lm.cli.commands`."""

_SUCCESS = 0
_FAILURE = 1
_BAD_USAGE = 2
_BROKEN_PIPE = 141
"""What a shell reports for a program that SIGPIPE has ended."""


def run_and_exit() -> None:
    """Run the command that the process was started with, and exit with its status."""
    run_as_program(main)


def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. A user's mistake prints one message."""
    if arguments is None:
        arguments = sys.argv[1:]
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # The same bytes on every system. The code page of a Windows pipe lacks most scripts.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        with _printing_notices(), progress.shown(), spelling_options(as_flag), running(arguments):
            app = _make_app(arguments[0] if arguments else None)
            app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        return _fail(_usage_message(error), _BAD_USAGE)
    except IrLmError as error:
        return _fail(str(error))
    except OSError as error:
        if _is_closed_pipe(error, sys.stdout):
            _discard(sys.stdout)
            return _BROKEN_PIPE
        return _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    return _SUCCESS


def _is_closed_pipe(error: OSError, stream: TextIO) -> bool:
    """Whether the reader has left, as `head` does. Windows calls that an invalid argument."""
    if sys.platform == "win32" and error.errno == errno.EINVAL and error.filename is None:
        return stat.S_ISFIFO(os.fstat(stream.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


def _discard(stream: TextIO) -> None:
    """Send the rest of a stream nowhere, which keeps the interpreter's last flush quiet too."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _make_app(first_argument: str | None) -> App:
    """The parser. If the argument names a command it has only that one, and imports no other."""
    app = App(
        name="ir-lm",
        help="Index, search and evaluate with exact query likelihood.",
        version=__version__,
        default_parameter=Parameter(negative=()),
        result_action="return_value",
    )
    names_a_command = any(first_argument in commands for commands in COMMANDS.values())
    for group_order, (heading, commands) in enumerate(COMMANDS.items()):
        group = Group(heading, sort_key=group_order)
        for command_order, (name, location) in enumerate(commands.items()):
            if names_a_command and name != first_argument:
                continue
            app.command(resolve_name(f"ir_lm.cli.commands.{location}"), name=name)
            app[name].group = group
            app[name].sort_key = command_order
    last_group = Group("Options", sort_key=len(COMMANDS))
    app["--help"].group = last_group
    app["--version"].group = last_group
    return app


class _NoticePrinter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        try:
            print(f"note: {printable(record.getMessage(), keep_lines=True)}", file=sys.stderr)
        except OSError as error:
            # An index that is half built must not be lost because nobody reads the notices.
            if not _is_closed_pipe(error, sys.stderr):
                raise
            _discard(sys.stderr)


@contextmanager
def _printing_notices() -> Iterator[None]:
    """Print all the library's notices on standard error, also those that Python would not show."""
    printer = _NoticePrinter()
    level_before = notices.level
    notices.addHandler(printer)
    notices.setLevel(logging.INFO)
    try:
        yield
    finally:
        notices.removeHandler(printer)
        notices.setLevel(level_before)


def _usage_message(error: CycloptsError) -> str:
    """The parser's message, with the cure for the two commonest mistakes."""
    if isinstance(error, UnusedCliTokensError):
        extra = as_typed(error.unused_tokens or ())
        return f"too many arguments ({extra}); put quotes around a query or path that has spaces"
    if isinstance(error, UnknownOptionError):
        flags = []
        for argument in error.argument_collection:
            if argument.show and argument.names and argument.names[0].startswith("-"):
                flags.append(argument.names[0])
        return f"{error} The options are: {', '.join(flags) or 'none'}"
    return str(error)


def _fail(message: str, status: int = _FAILURE) -> int:
    print(f"error: {printable(message, keep_lines=True)}", file=sys.stderr)
    return status
