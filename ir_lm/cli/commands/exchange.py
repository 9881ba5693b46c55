"""`ir-lm import`: making an index of another engine's."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App, Parameter

from ir_lm.cli.options.arguments import Flag, Repeated, listed_names
from ir_lm.cli.options.build import WritingOptions

if TYPE_CHECKING:
    from ir_lm.index import Index

app = App(name="import", help="Make a minimal index from a CIFF file or a Whoosh index.")


@Parameter(name="*", group="Analysis of queries")
@dataclass(frozen=True, kw_only=True)
class QueryAnalysis:
    language: str | None = None
    """The terms' language. By default the one that the file records, or else en."""

    stopwords: str | None = None
    """none, lucene, or a file of words."""

    stemmer: str | None = None
    """none, or a Snowball algorithm such as porter. By default it is told from the terms."""

    pretokenized: Flag = False
    """Split queries at white space and change nothing, as for learned sparse terms."""


@app.command
def ciff(
    source: str,
    /,
    *,
    index: Path,
    overwrite: Flag = False,
    analysis: QueryAnalysis = QueryAnalysis(),
    writing: WritingOptions = WritingOptions(),
) -> None:
    """Import a CIFF file from Anserini, PISA, Terrier or ir-lm.

    Parameters
    ----------
    source
        The file, compressed or not; - is standard input.
    index
        The folder to build the index in.
    overwrite
        Replace the index that is there.
    """
    from ir_lm.integrations.ciff import import_ciff

    imported = import_ciff(
        source,
        index,
        language=analysis.language,
        stopwords=analysis.stopwords,
        stemmer=analysis.stemmer,
        tokenizer=str.split if analysis.pretokenized else None,
        overwrite=overwrite,
        **writing.as_keywords(),
    )
    _report(imported)


@app.command
def whoosh(
    source: Path,
    /,
    *,
    index: Path,
    id_field: str | None = None,
    text_field: Repeated = (),
    index_name: str | None = None,
    overwrite: Flag = False,
    writing: WritingOptions = WritingOptions(),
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
    overwrite
        Replace the index that is there.
    """
    from ir_lm.integrations.whoosh import import_whoosh

    imported = import_whoosh(
        source,
        index,
        id_field=id_field,
        text_fields=listed_names(text_field),
        index_name=index_name,
        overwrite=overwrite,
        **writing.as_keywords(),
    )
    _report(imported)


def _report(index: "Index") -> None:
    print(f"imported {len(index):,} documents and {index.info()['terms']:,} terms")
