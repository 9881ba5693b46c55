"""What a crawler fetched, as TREC's web collections and WARC files both hold it.

A crawl is like a folder that nobody has tidied. So what gives no text is left out and named, and a
byte that is not in its page's encoding becomes U+FFFD, as it does in a browser.
"""

from collections import Counter

from ir_lm.formats.documents.declaration import Page
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.documents.readers.docx import word_page
from ir_lm.formats.documents.readers.html import declared_encoding, html_page
from ir_lm.formats.documents.readers.pdf import pdf_page
from ir_lm.formats.io.parser_process import ContentError
from ir_lm.formats.io.sources import looks_binary
from ir_lm.options import option

_WORD_TYPE = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
_MARKUP_TYPES = ("", "text/html", "application/xhtml+xml", "text/xml", "application/xml")
_TEXT_TYPES = ("text/plain", "text/markdown", "text/csv")
_SAMPLE_CHARACTERS = 1024
"""How much of a payload is looked at to see that it is text, whatever its server said."""


class Crawl:
    """The pages of one file: take the `page` of each payload, and then `finish`."""

    def __init__(self, source: str, rules: KeyRules) -> None:
        self._source = source
        self._rules = rules
        self._left_out: Counter[str] = Counter()
        self._first_left_out: dict[str, str] = {}

    def page(self, name: str, payload: bytes, media_type: str, content_type: str) -> Page | None:
        """Read a payload by its media type, such as `text/html`, or leave it out.

        `content_type` is the whole of the HTTP header, which may name the encoding.
        """
        try:
            if payload.startswith(b"%PDF-") or media_type == "application/pdf":
                return pdf_page(payload)
            if media_type == _WORD_TYPE:
                return word_page(payload)
            if media_type in _MARKUP_TYPES:
                return html_page(self._decoded(name, payload, content_type))
            if media_type in _TEXT_TYPES:
                return Page(self._decoded(name, payload, content_type).strip())
            raise ContentError("is of a type that is not read, such as a picture")
        except ContentError as error:
            self.leave_out(name, str(error))
            return None

    def leave_out(self, name: str, problem: str) -> None:
        """Note a page that is no document. The `problem` is in words that can follow its name."""
        self._left_out[problem] += 1
        self._first_left_out.setdefault(problem, name)

    def finish(self) -> None:
        """Say what was left out."""
        for problem, count in self._left_out.items():
            others = f" (and {count - 1:,} more like it)" if count > 1 else ""
            name = self._first_left_out[problem]
            message = f"{self._source}: left out {name}{others}, which {problem}"
            self._rules.findings.warn_once(message)

    def _decoded(self, name: str, payload: bytes, content_type: str) -> str:
        encoding = declared_encoding(payload, content_type) or self._rules.options.encoding
        text = payload.decode(encoding, errors="replace").removeprefix("\ufeff")
        sample = text[:_SAMPLE_CHARACTERS]
        # Real pages have a stray NUL at times, but they open with a tag.
        if looks_binary(sample.encode()) and not sample.lstrip().startswith("<"):
            raise ContentError("is not text")
        if "\ufffd" in text:
            self._rules.findings.warn_once(
                f"{self._source}: bytes of {name} that are not {encoding} became U+FFFD, as in any"
                f" other such page; {option('encoding')} is for pages that declare none",
                subject="crawl's encoding",
            )
        return text
