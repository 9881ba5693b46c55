"""`ir-lm export`: writing an index for another engine."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App

from ir_lm.cli.options.arguments import OUTPUT
from ir_lm.errors import ParameterError, notices

app = App(name="export", help="Write an index's counts as a CIFF file.")


@app.command
def ciff(directory: Path, /, *, output: Annotated[Path, OUTPUT]) -> None:
    """Write the counts as a CIFF file, for Anserini, PISA or Terrier.

    Parameters
    ----------
    directory
        The index.
    output
        The file, compressed if its name ends in .gz; - is standard output.
    """
    from ir_lm.index import Index
    from ir_lm.integrations.ciff import export_ciff

    if str(output) == "-" and sys.stdout.isatty():
        raise ParameterError(
            "CIFF is binary, and a terminal cannot show it; name a file or pipe it"
        )
    index = Index.open(directory)
    export_ciff(index, output)
    notices.info(f"exported {len(index):,} documents and {index.info()['terms']:,} terms")
