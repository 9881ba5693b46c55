"""Printing results so that users' text stays text."""

from collections.abc import Iterable, Sequence

import msgspec

_BIDI_OVERRIDES = [*range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_CONTROLS = {
    code: ascii(chr(code))[1:-1]
    for code in [*range(0x20), *range(0x7F, 0xA0), *_BIDI_OVERRIDES, *range(0xD800, 0xE000)]
}


def printable(text: str, *, keep_lines: bool = False) -> str:
    """The text with its control codes spelt out, so that a terminal does not obey them."""
    lines = text.split("\n") if keep_lines else [text]
    return "\n".join(line.translate(_CONTROLS) for line in lines)


def print_json(value: object) -> None:
    """Print as JSON, with infinities as null."""
    print(msgspec.json.format(msgspec.json.encode(value)).decode())


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns: the first to the left, the rest to the right, floats to 4 places."""
    from rich.cells import cell_len

    lines = [
        [f"{cell:.4f}" if isinstance(cell, float) else printable(str(cell)) for cell in row]
        for row in (header, *rows)
    ]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for first, *rest in lines:
        cells = [first + " " * (widths[0] - cell_len(first))]
        cells += [" " * (w - cell_len(c)) + c for c, w in zip(rest, widths[1:], strict=True)]
        print("  ".join(cells).rstrip())
