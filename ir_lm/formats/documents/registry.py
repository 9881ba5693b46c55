"""The formats of documents."""

from ir_lm.formats.documents.options import FORMATS


def format_names() -> list[str]:
    """Every name that the `format` option takes."""
    return list(FORMATS)


def format_help() -> str:
    """The formats in a sentence, for the help of the `format` option."""
    return f"{', '.join(FORMATS[:-1])}, or {FORMATS[-1]}."
