"""Choosing among the files of folders and archives by the user's `include` and `exclude`."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from pathlib import Path

from ir_lm.errors import notices
from ir_lm.formats.documents.naming import portable
from ir_lm.formats.documents.options import ReadOptions
from ir_lm.formats.io.archives import TAR_SUFFIXES
from ir_lm.formats.io.sources import STANDARD_INPUT, suffix_of
from ir_lm.options import option

_WILDCARD = re.compile(r"[*?[]")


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
