"""The formats of documents. Detection, the `format` option, help and messages all ask here.

To add a format, write a module in `readers` that declares it, and list it below. The command line
imports this to list the formats, so a reader imports any large library only when it reads a file.
"""

from importlib import import_module

from ir_lm.errors import ParameterError
from ir_lm.formats.documents.declaration import DocumentFormat, TextFormat

# Where two formats recognise a file, the earlier one reads it.
_READER_MODULES = (
    "jsonl",
    "tsv",
    "csv",
    "parquet",
    "smart",
    "trec",
    "warc",
    "lines",
    "text",
    "markdown",
    "rst",
    "html",
    "xml",
    "pdf",
    "docx",
)

FORMATS: list[DocumentFormat] = [
    import_module(f"ir_lm.formats.documents.readers.{module}").FORMAT for module in _READER_MODULES
]


def format_names() -> list[str]:
    """List every name that the `format` option takes."""
    return [name for format in FORMATS for name in format.names]


def format_named(name: str) -> DocumentFormat:
    """Find the format that the `format` option names, or raise a `ParameterError`."""
    for format in FORMATS:
        if name in format.names:
            return format
    raise ParameterError.unknown("format", name, format_names())


def format_with_suffix(suffix: str) -> DocumentFormat | None:
    """Find the format that a suffix such as `csv` settles, if there is one."""
    for format in FORMATS:
        if suffix in format.suffixes:
            return format
    return None


def format_with_weak_suffix(suffix: str) -> TextFormat | None:
    """Find the format that a suffix such as `xml` suggests but does not settle, if there is one."""
    for format in FORMATS:
        if isinstance(format, TextFormat) and suffix in format.weak_suffixes:
            return format
    return None
