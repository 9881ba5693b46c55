"""The commands that tell what an index holds."""

from pathlib import Path

from ir_lm.cli.options.arguments import JsonOption
from ir_lm.cli.output import print_json, print_table
from ir_lm.display import printable
from ir_lm.errors import notices


def info(directory: Path, /, *, term: str | None = None, as_json: JsonOption = False) -> None:
    """Show an index's statistics and settings.

    Parameters
    ----------
    directory
        The index.
    term
        Show this word's frequencies too.
    """
    from ir_lm.index import Index

    index = Index.open(directory)
    facts = index.info() | {"auto": str(index.resolve())}
    terms = [] if term is None else index.term_info(term)
    if term is not None and not terms:
        notices.warning("%r gives no term: it is a stop word, or holds no letter or digit", term)
    if as_json:
        print_json(facts if term is None else facts | {"term": terms})
        return
    for name, value in facts.items():
        print(f"{name.replace('_', ' '):18} {printable(_for_reading(value))}")
    if terms:
        print()
        rows = [(row["term"], row["df"], row["cf"], f"{row['probability']:.4g}") for row in terms]
        print_table(["term", "df", "cf", "cf / |C|"], rows)


def analyze(directory: Path, text: str, /, *, as_json: JsonOption = False) -> None:
    """Show the terms that an index makes of a text.

    Parameters
    ----------
    directory
        The index.
    text
        Any text.
    """
    from ir_lm.index import Index

    terms = Index.open(directory).analyze(text)
    if as_json:
        print_json(terms)
    else:
        print(printable(" ".join(terms)))


def verify(directory: Path, /) -> None:
    """Check every byte of an index against its checksums.

    Parameters
    ----------
    directory
        The index.
    """
    from ir_lm.index import Index
    from ir_lm.storage.reader.reports import size_in_words

    index = Index.open(directory)
    index.verify()
    print(f"intact: {size_in_words(index.snapshot)}")


def _for_reading(value: object) -> str:
    """A fact as a person would write it, such as yes, 1,400 or none."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return f"{round(value, 2):,}"
    if not value:
        return "none"
    if isinstance(value, list):
        return ", ".join(value)
    return str(value)
