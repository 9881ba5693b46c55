"""What a language model is given as text: strings, lists of words, or the paths of files.

A `Path` is always read, and a string never is. A string that seems to name a file is refused,
because the figures for a file's name look just like those for its text.
"""

import os
import re
from collections.abc import Iterable, Iterator

from ir_lm.errors import InputError
from ir_lm.messages import shown
from ir_lm.records import Text

TextOrPath = Text | os.PathLike[str]
Texts = Iterable[TextOrPath] | os.PathLike[str]

_FILE_NAME = re.compile(r"\S*/\S*|\S+\.[A-Za-z]\w+")
_LONGEST_PATH = 4096

_BATCH_CHARACTERS = 1 << 17
"""Enough text to spread the cost of a call, and little enough to stay in the processor's cache."""


def each_text(texts: Texts, *, pretokenized: bool = False) -> Iterator[Text]:
    """The texts in turn. A path stands for its file's lines, or its collection's documents."""
    if isinstance(texts, str):
        # Unlike Path.exists, this takes text that is too long to be a name.
        if looks_like_file_name(texts) or os.path.exists(texts[:_LONGEST_PATH]):  # noqa: PTH110
            raise _text_or_file(texts)
        yield texts
        return
    if isinstance(texts, os.PathLike):
        yield from _read(texts, pretokenized)
        return
    if isinstance(texts, list | tuple) and texts:
        # A list of file names shows in its first. Asking after each would slow scoring down.
        refuse_file_name(texts[0])
    for text in texts:
        # Most texts are strings, and that test is far quicker than the one for a path.
        if isinstance(text, str) or not isinstance(text, os.PathLike):
            yield text
        else:
            yield from _read(text, pretokenized)


def in_batches(texts: Texts, *, pretokenized: bool = False) -> Iterator[list[Text]]:
    """The texts of `each_text`, in lists of a size that suits the kernels."""
    batch = []
    size = 0
    for text in each_text(texts, pretokenized=pretokenized):
        batch.append(text)
        size += len(text) + 1
        if size > _BATCH_CHARACTERS:
            yield batch
            batch = []
            size = 0
    if batch:
        yield batch


def one_text(text: TextOrPath, *, pretokenized: bool = False) -> Text:
    """A text to score, parse or order. A path stands for all the text of its file."""
    refuse_file_name(text)
    return one_phrase(text, pretokenized=pretokenized)


def one_phrase(text: TextOrPath, *, pretokenized: bool = False) -> Text:
    """As `one_text`, for a phrase or context to look up, which may well be a file's name."""
    if isinstance(text, str) or not isinstance(text, os.PathLike):
        return text
    return "\n".join(_read(text, pretokenized))


def looks_like_file_name(text: str) -> bool:
    """Whether it is one word with a slash or a suffix, as `data/test` and `test.txt` are."""
    return len(text) <= _LONGEST_PATH and _FILE_NAME.fullmatch(text) is not None


def refuse_file_name(text: object) -> None:
    """Refuse the name of a file that exists. Without a suffix or a slash, a string is text."""
    if not isinstance(text, str) or len(text) > _LONGEST_PATH:
        return
    has_suffix = "." in text and text.rpartition(".")[2].isalnum()
    has_folder = "/" in text or os.sep in text
    if (has_suffix or has_folder) and os.path.isfile(text):  # noqa: PTH113
        raise _text_or_file(text)


def _read(path: os.PathLike[str], pretokenized: bool) -> Iterator[str]:
    # The readers of collections and indexes are slow to load, and most callers need none.
    from ir_lm.language.text.sources import texts_to_score

    return texts_to_score(os.fspath(path), pretokenized=pretokenized)


def _text_or_file(text: str) -> InputError:
    return InputError(
        f"{shown(text)} could be a file's name or the text itself; pass it as a pathlib.Path to"
        " read the file, or end it with a space to use it as text"
    )
