"""Files of document ids, one a line."""

from ir_lm.formats.sources import PathLike, read_lines


def read_ids(path: PathLike) -> list[str]:
    return [line.strip() for _, line in read_lines(path) if line.strip()]
