"""Stop-word lists: words between white space or commas. `#` and `|` start comments."""

import re

from ir_lm.errors import notices
from ir_lm.formats.io.sources import PathLike, read_text


def read_stopwords(path: PathLike) -> list[str]:
    if not (words := re.sub(r"[#|].*", "", read_text(path)).replace(",", " ").split()):
        notices.warning("%s holds no stop words", path)
    return words
