"""Stop-word lists: words between white space or commas. `#` and `|` start comments."""

import re

from ir_lm.errors import notices
from ir_lm.formats.io.sources import PathLike, read_text

_COMMENT = re.compile(r"[#|].*")


def read_stopwords(path: PathLike) -> list[str]:
    """The words of a list, as they are written."""
    text = _COMMENT.sub("", read_text(path))
    words = text.replace(",", " ").split()
    if not words:
        notices.warning("%s holds no stop words", path)
    return words
