"""Which files of a folder or archive are left out for their names alone, and saying so."""

import re
from collections import defaultdict
from collections.abc import Sequence

from ir_lm.errors import notices
from ir_lm.formats.documents import detection
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.messages import listed

HIDDEN = "hidden or temporary"
OF_TOOLS = "belonging to a program"
NOT_TEXT = "not text"
COMPANIONS = "topics, judgements or notes that go with a collection"
NO_DOCUMENTS = "holding no documents"
BROKEN_LINKS = "links that lead nowhere"
REPEATED_LINKS = "links to folders that are read already"

_NAMES_SHOWN = 8

# Hidden files, Office's lock files, editors' backups, and what macOS and Windows leave behind.
_HIDDEN = re.compile(r"(?:^|/)(?:\.(?!\.?/)|~\$|__MACOSX/|(?:Thumbs\.db|desktop\.ini)\Z)|~\Z")
_TOOLS_FOLDER = re.compile(r"(?:^|/)(?:node_modules|bower_components|site-packages|__pycache__)/")
# These would be taken for a page or a broken collection. Other settings show what they are.
_TOOLS_FILE = re.compile(
    r"""(?:
        (?:package|composer|npm-shrinkwrap|[jt]sconfig(?:\..*)?)\.json
      | (?:datasets?_infos?|(?:dataset|kernel)-metadata|datapackage|croissant)\.json
      | .*[.-]lock(?:\.json|\.ya?ml)? | go\.sum | _SUCCESS
      | .*\.(?:ipynb|geojson|har|webmanifest|code-workspace|tfstate|jsonc|json5)
    )""",
    re.VERBOSE,
)


class LeftOut:
    """The files of one folder or archive that are not read, gathered by reason."""

    def __init__(self) -> None:
        self._labels: dict[str, list[str]] = defaultdict(list)

    def __len__(self) -> int:
        return sum(map(len, self._labels.values()))

    def add(self, label: str, reason: str) -> None:
        """Note a file, or a folder if the label ends in a slash."""
        self._labels[reason].append(label)

    def because_of(self, reason: str) -> Sequence[str]:
        """List what was left out for one reason."""
        return self._labels.get(reason, ())

    def report(self, source: str | None = None) -> None:
        """Give one notice for each reason."""
        place = f"{source}: " if source else ""
        for reason, labels in self._labels.items():
            notices.warning("%sleft out as %s: %s", place, reason, listed(labels, _NAMES_SHOWN))


def reason_never_to_read(label: str) -> str | None:
    """Say why a file, or a folder whose label ends in a slash, is left out whatever is included."""
    if _HIDDEN.search(label):
        return HIDDEN
    return OF_TOOLS if _TOOLS_FOLDER.search(label) else None


def reason_not_to_read(label: str, options: ReadOptions) -> str | None:
    """Say why a file is left out whatever lies beside it, if it is."""
    reason = reason_never_to_read(label)
    if reason or options.include:  # What the user asks for is read, whatever it looks like.
        return reason
    if _TOOLS_FILE.fullmatch(label.rpartition("/")[2]):
        return OF_TOOLS
    return NOT_TEXT if detection.is_foreign(label) else None
