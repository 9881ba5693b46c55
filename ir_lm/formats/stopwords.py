"""Stop-word lists: words between white space or commas. `#` and `|` start comments."""

import re

from ir_lm.formats.sources import PathLike, read_text


def read_stopwords(path: PathLike) -> list[str]:
    return re.sub(r"[#|].*", "", read_text(path)).replace(",", " ").split()
