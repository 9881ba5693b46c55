"""`ir-lm export`: writing an index for another engine."""

from pathlib import Path
from typing import Annotated

from cyclopts import App

from ir_lm.cli.arguments import OUTPUT
from ir_lm.errors import notices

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

    index = Index.open(directory)
    export_ciff(index, output)
    notices.info(f"exported {len(index):,} documents and {index.info()['terms']:,} terms")
