"""Runs the examples of the manual, and keeps the output that they show true.

A page's `sh` and `python` blocks run in order, as one session, beside a copy of `data/`. What a
block prints follows it in a block that opens with ```text title="Output". There, `...` stands for
any text. A block with a file's name, such as ```python title="mine.py", is saved and not run.

`python -m tests.manual PAGE...` writes the output of the examples into the pages.
"""

import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]

OUTPUT_FENCE = '```text title="Output"'
EXAMPLE = re.compile(
    r'(?P<block>^```(?P<language>sh|python|toml(?= title)|text(?= title="\w+\.txt"))'
    r'(?: title="(?P<file>[^"]+)")?\n(?P<code>.*?)^```\n)'
    rf"(?:\n{OUTPUT_FENCE}\n(?P<shown>.*?)^```\n)?",
    re.MULTILINE | re.DOTALL,
)
PLAIN_COMMAND = re.compile(r"""ir-lm( +([\w./:=,@+#-]+|'[^']*'|"[^"$`\\]*"))+""")
"""A command that asks nothing of the shell but its quotation marks."""
MAIN = "__import__('importlib').import_module('ir_lm.cli.main').main"
END_OF_EXAMPLE = "\x1e"


def as_python(example):
    code = example["code"]
    if example["file"]:
        return f"__import__('pathlib').Path({example['file']!r}).write_text({code!r}, 'utf-8')\n"
    if example["language"] == "sh":
        lines = code.replace("\\\n", " ").splitlines()
        if all(map(PLAIN_COMMAND.fullmatch, lines)):
            # A process for each command would spend most of its time on importing Numba.
            commands = [shlex.split(line, comments=True)[1:] for line in lines]
            return "".join(f"assert {MAIN}({command!r}) == 0\n" for command in commands)
        command = ["bash", "-eu", "-c", code]
        return f"__import__('subprocess').run({command!r}, check=True)\n"
    return code


def run_examples(text, folder):
    """Each example of a page, with what it printed."""
    examples = list(EXAMPLE.finditer(text))
    mark_end = f"print(end={END_OF_EXAMPLE!r})\n"
    program = "".join(as_python(example) + mark_end for example in examples)
    (folder / "examples.py").write_text(program, "utf-8")
    shutil.copytree(ROOT / "data", folder / "data")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    finished = subprocess.run(
        [sys.executable, "-u", "examples.py"],
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONUTF8": "1", "COLUMNS": "100"},
        capture_output=True,
        encoding="utf-8",
    )
    assert finished.returncode == 0, finished.stderr
    outputs = finished.stdout.split(END_OF_EXAMPLE)[:-1]
    return list(zip(examples, map(trimmed, outputs), strict=True))


def trimmed(output):
    """Without the spaces and empty lines at its ends, which an editor would remove from a page."""
    return "".join(line.rstrip() + "\n" for line in output.rstrip().lstrip("\n").splitlines())


def shows(example, output):
    return doctest.OutputChecker().check_output(example["shown"] or "", output, doctest.ELLIPSIS)


def update(page):
    text = page.read_text("utf-8")
    with tempfile.TemporaryDirectory() as folder:
        results = run_examples(text, Path(folder))
    # From the end, so that a change moves no example that is still to come.
    for example, output in reversed(results):
        if not shows(example, output):
            shown = f"\n{OUTPUT_FENCE}\n{output}```\n" if output else ""
            text = text[: example.end("block")] + shown + text[example.end() :]
    page.write_text(text, "utf-8")


if __name__ == "__main__":
    for name in sys.argv[1:]:
        update(Path(name))
