"""What one pass over some documents has shown, and what the user is told of it at the end."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from ir_lm.errors import InputError, NoDocumentsError, notices
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.messages import listed
from ir_lm.options import option

ID = "id"
SEARCHED = "searched"
VECTOR = "vector"
STORED = "only stored"
LEFT_OUT = "left out"

_MOST_KEYS_NOTED = 1000
"""Records may make up their keys as they go."""


@dataclass
class Findings:
    """What the files or records read so far have shown."""

    warned: set[str] = field(default_factory=set)
    """The subjects on which a notice has been given."""
    missing: set[str] = field(default_factory=set)
    """The keys that the user named and no record has had."""
    uses: dict[str, dict[str, None]] = field(default_factory=dict)
    """The keys by what was made of them, such as `SEARCHED`. Each dict is a set in order."""
    evident_ids: dict[tuple[str, ...], str] = field(default_factory=dict)
    """Which key proved to be the id, by the keys that could have been."""
    skipped: int = 0
    """How many broken records were skipped."""

    def note(self, use: str, keys: Iterable[object]) -> None:
        """Remember what was made of some keys."""
        noted = self.uses.setdefault(use, {})
        if len(noted) < _MOST_KEYS_NOTED:
            noted.update(dict.fromkeys(map(str, keys)))

    def warn_once(self, message: str, subject: str | None = None) -> None:
        """Give a notice, unless it or another on the same `subject` has been given already."""
        if (subject or message) not in self.warned:
            self.warned.add(subject or message)
            notices.warning("%s", message)

    def broken(self, error: InputError, options: ReadOptions) -> None:
        """Raise the error about one record or, if the options say so, list it and return."""
        if isinstance(error, NoDocumentsError):
            raise error
        if not options.skip_broken:
            remedy = f"{option('skip_broken', True)} skips such records"
            raise InputError(f"{error} ({remedy})") from None
        self.skipped += 1
        notices.warning("skipped %s", error)

    def include(self, other: "Findings") -> None:
        """Add what a pass over other documents of the same collection has shown."""
        self.missing &= other.missing
        self.skipped += other.skipped
        for use, keys in other.uses.items():
            self.note(use, keys)

    def finish(self) -> None:
        """Refuse a named key that no document had, as probably misspelt, or sum up the pass."""
        if self.missing:
            raise InputError(
                f"no document has {listed(sorted(self.missing))};"
                f" check the spelling of {option('text_fields')} and {option('metadata_fields')}"
            )
        uses = [use for use in (ID, SEARCHED, VECTOR, STORED, LEFT_OUT) if self.uses.get(use)]
        if uses:
            notices.info("%s", "; ".join(f"{use}: {listed(self.uses[use])}" for use in uses))
        if self.skipped:
            notices.warning(f"broken records skipped: {self.skipped:,}")
