"""Recognising ids that a spreadsheet, or a DataFrame, has read as numbers and written back.

    1250181234567890123    becomes 1.25018E+18, or 1250181234567890000
    0042                   becomes 42
    101                    becomes 101.0

The lost digits cannot be restored, and `42` may be another document than `0042`. So such ids are
never matched, and the cause is only named.
"""

import re
from collections.abc import Collection, Sequence
from itertools import chain

_DIGITS_KEPT = 15
_SCIENTIFIC = re.compile(r"[0-9](?:[.,][0-9]+)?[Ee]\+[0-9]+")
_AS_FLOAT = re.compile(rf"[0-9]+\.0|{_SCIENTIFIC.pattern}")
_WHOLE_NUMBER = re.compile(r"([0-9]+)(?:\.0)?")
_NUMBER_IN_LIST = re.compile(rb"\0[0-9]+\0")
_MARKED = re.compile(rb"\0(?:0[0-9]+|[0-9]+\.0|[0-9][0-9.,]*[Ee]\+[0-9]+|[0-9]{16,})\0")
CURE = "import the column of ids as text, and save the file again"


def spreadsheet_remark(ids: Collection[str], others: Collection[str] | None = None) -> str:
    """Say which id seems changed, if any, among some that should have matched the others."""
    by_number = {_as_kept(other): other for other in others or ()}
    for identifier in ids:
        partner = by_number.get(_as_kept(identifier), identifier)
        # Two long ids may well start alike, but then neither ends in zeros.
        is_cut = _as_kept(identifier) in (_digits(identifier), _digits(partner))
        if partner != identifier and is_cut:
            return f"a spreadsheet seems to have changed {identifier} or {partner}; {CURE}"
    for identifier in chain(ids, others or ()):
        # Where no partner shows, `3.0` may be the number of a section.
        if (_AS_FLOAT if others is None else _SCIENTIFIC).fullmatch(identifier):
            return f"a spreadsheet seems to have changed ids such as {identifier}; {CURE}"
    return ""


def changed_id(ids: Sequence[str]) -> str:
    """Pick an id that seems changed from a column of them. A lone `3.0` may number a section."""
    if ids and all(identifier.endswith(".0") for identifier in ids):
        return ids[0]
    return next(filter(_SCIENTIFIC.fullmatch, ids), "") if "+" in "".join(ids) else ""


def may_be_changed(judged: bytes, retrieved: bytes) -> bool:
    """A quick test of two lists of ids, each ended by NUL, for whether there may be a remark."""
    if _MARKED.search(b"\0" + judged):
        return True
    if not _NUMBER_IN_LIST.search(b"\0" + judged):
        return False
    # A run is long, and single bytes are found much faster than a pattern is.
    return b"." in retrieved or b"+" in retrieved or b"\x000" in b"\0" + retrieved


def _digits(identifier: str) -> str:
    """A whole number without leading zeros and without `.0`. Any other id stays as it is."""
    number = _WHOLE_NUMBER.fullmatch(identifier)
    return number[1].lstrip("0") if number else identifier


def _as_kept(identifier: str) -> str:
    """What a spreadsheet keeps of an id."""
    digits = _digits(identifier)
    return digits[:_DIGITS_KEPT].ljust(len(digits), "0") if digits.isdigit() else digits
