"""Which files of a folder or archive are left out for their names alone, and saying so."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from fnmatch import translate
from pathlib import Path

from ir_lm.errors import notices
from ir_lm.formats.documents import detection
from ir_lm.formats.documents.naming import portable
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.io.archives import TAR_SUFFIXES
from ir_lm.formats.io.sources import STANDARD_INPUT, suffix_of
from ir_lm.messages import listed
from ir_lm.options import option

HIDDEN = "hidden or temporary"
OF_TOOLS = "belonging to a program"
NOT_TEXT = "not text"
COMPANIONS = "topics, judgements or notes that go with a collection"
NO_DOCUMENTS = "holding no documents"
BROKEN_LINKS = "links that lead nowhere"
REPEATED_LINKS = "links to folders that are read already"

_NAMES_SHOWN = 8
_WILDCARD = re.compile(r"[*?[]")

# Hidden files, Office's lock files, editors' backups, and what macOS and Windows leave behind.
_HIDDEN = re.compile(r"(?:^|/)(?:\.(?!\.?/)|~\$|__MACOSX/|(?:Thumbs\.db|desktop\.ini)\Z)|~\Z")
_TOOLS_FOLDER = re.compile(r"(?:^|/)(?:node_modules|bower_components|site-packages|__pycache__)/")
# These would be taken for a page or a broken collection. Other settings show what they are.
_TOOLS_FILE = re.compile(
    r"""(?:
        (?:package|composer|npm-shrinkwrap|[jt]sconfig(?:\..*)?|datasets?_infos?)\.json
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


class FilePatterns:
    """The patterns of `include` and `exclude`, and which of them have matched so far."""

    def __init__(self, options: ReadOptions) -> None:
        self._include = [_Pattern("include", text) for text in options.include]
        self._exclude = [_Pattern("exclude", text) for text in options.exclude]
        self._all = [*self._include, *self._exclude]

    def chooses(self, label: str) -> bool:
        """Whether a file passes the patterns. One that does not needs no notice."""
        is_included = not self._include or _try_each(self._include, label)
        return not _try_each(self._exclude, label) and is_included

    def note_folder(self, label: str) -> None:
        """Note which patterns match a folder, whose files may never be listed."""
        _try_each(self._all, label)

    def report(
        self, sources: Sequence[str], labels: Iterable[str] = (), known: Sequence[str] = ()
    ) -> None:
        """Name each pattern that has matched nothing in these folders or archives.

        `labels` are the files that are to be read, and `known` the patterns to keep quiet about.
        """
        unmatched = [each for each in self._all if not each.has_matched and each.text not in known]
        if not unmatched:
            return
        has_archive = any(map(_may_be_archive, labels))
        if sources:
            unless = ", unless inside an archive" if has_archive else ""
            place = sources[0] if len(sources) == 1 else "any of the folders"
            problem = f"matches nothing in {place}{unless}"
        elif has_archive:
            return  # It gives its own notice when it is read.
        else:
            problem = "does nothing, as it chooses only among the files of folders and archives"
        for pattern in unmatched:
            notices.warning("%s %s%s", pattern.typed(), problem, pattern.advice(sources))


class _Pattern:
    """One pattern. It matches a file by its label, its name, or a folder that it lies in."""

    def __init__(self, option_name: str, text: str) -> None:
        self.text = text
        self.has_matched = False
        self._option_name = option_name
        whole = portable(text)
        folder = whole.rstrip("/")
        globs = [whole]
        # With a wildcard it takes a slash to mean a folder, or `*.json` would match all of one.
        if folder and not _WILDCARD.search(whole.rpartition("/")[2]):
            globs += [f"{folder}/*"] if "/" in folder else [f"{folder}/*", f"*/{folder}/*"]
        globs = [glob.removeprefix("./") for glob in globs]
        self.match_label = re.compile("|".join(map(translate, globs))).match
        self.match_name = re.compile(translate(whole)).match

    def typed(self) -> str:
        """The option as the user gave it."""
        return option(self._option_name, self.text)

    def advice(self, sources: Sequence[str]) -> str:
        """What to give instead, if the pattern begins with the path of one of these folders."""
        path = Path(self.text).absolute()
        for source in sources:
            top = Path(source).absolute()
            if top in path.parents and path.relative_to(top) != Path(self.text):
                meant = option(self._option_name, path.relative_to(top).as_posix())
                return f"; a pattern starts inside the folder, as in {meant}"
        return ""


def _try_each(patterns: Sequence[_Pattern], label: str) -> bool:
    """Whether any of the patterns matches a label. Each that does is marked."""
    has_match = False
    for pattern in patterns:
        name = label.rpartition("/")[2]
        if pattern.match_label(label) or (name and pattern.match_name(name)):
            pattern.has_matched = has_match = True
    return has_match


def _may_be_archive(label: str) -> bool:
    return label == STANDARD_INPUT or suffix_of(label) in ("zip", *TAR_SUFFIXES)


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
