"""`ir-lm import` and `ir-lm export`: exchanging indexes with other engines."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import App, Parameter

from ir_lm.cli.options.arguments import OUTPUT, Flag, Repeated
from ir_lm.cli.options.build import ImportOptions
from ir_lm.errors import ParameterError, notices
from ir_lm.inputs.sources import listed_names

if TYPE_CHECKING:
    from ir_lm.index import Index

import_app = App(name="import", help="Make a minimal index from a CIFF file or a Whoosh index.")
export_app = App(name="export", help="Write an index's counts as a CIFF file.")


@Parameter(name="*", group="Analysis of queries")
@dataclass(frozen=True, kw_only=True)
class QueryAnalysisOptions:
    """How queries are made to match terms that another engine has analysed."""

    language: str | None = None
    """The terms' language. By default the one that the file records, or else en."""

    stopwords: str | None = None
    """none, lucene, function-words, or a file of words."""

    splitting: str | None = None
    """full or plain. By default the one that the file records, or else plain."""

    stemmer: str | None = None
    """none, or a Snowball algorithm such as porter. By default it is told from the terms."""

    pretokenized: Flag = False
    """Split queries at white space and change nothing, as for learned sparse terms."""


@import_app.command(name="ciff")
def from_ciff(
    source: str,
    /,
    *,
    index: Path,
    analysis: QueryAnalysisOptions = QueryAnalysisOptions(),
    writing: ImportOptions = ImportOptions(),
) -> None:
    """Import a CIFF file from Anserini, PISA, Terrier or ir-lm.

    Parameters
    ----------
    source
        The file, compressed or not; - is standard input.
    index
        The folder to build the index in.
    """
    from ir_lm.integrations.ciff import import_ciff

    imported = import_ciff(
        source,
        index,
        language=analysis.language,
        stopwords=analysis.stopwords,
        splitting=analysis.splitting,
        stemmer=analysis.stemmer,
        tokenizer=str.split if analysis.pretokenized else None,
        **writing.as_keywords(),
    )
    print(f"imported {_size_of(imported)}")


@import_app.command(name="whoosh")
def from_whoosh(
    source: Path,
    /,
    *,
    index: Path,
    id_field: str | None = None,
    text_field: Repeated = (),
    index_name: str | None = None,
    writing: ImportOptions = ImportOptions(),
) -> None:
    """Import a Whoosh index that you trust: Whoosh unpickles its files, which can run any code.

    Parameters
    ----------
    source
        The Whoosh index's folder.
    index
        The folder to build the index in.
    id_field
        The field that holds the id. By default, the unique one.
    text_field
        The fields to search, as one text. By default, every text field.
    index_name
        Which index, if the folder holds several.
    """
    from ir_lm.integrations.whoosh import import_whoosh

    imported = import_whoosh(
        source,
        index,
        id_field=id_field,
        text_fields=listed_names(text_field),
        index_name=index_name,
        **writing.as_keywords(),
    )
    print(f"imported {_size_of(imported)}")


@export_app.command(name="ciff")
def to_ciff(directory: Path, /, *, output: Annotated[Path, OUTPUT]) -> None:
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
    # This is a notice, since standard output may hold the file itself.
    notices.info("exported %s", _size_of(index))


def _size_of(index: "Index") -> str:
    return f"{len(index):,} documents and {index.info()['terms']:,} terms"
