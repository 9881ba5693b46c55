"""Plain text, where a file is one document. A text file that shows no other format is read so."""

from ir_lm.formats.documents.declaration import TextFormat, page_reader


def text_sections(text: str) -> dict[str, str]:
    """Take all of a file for its text. Plain text has no title."""
    return {"text": text.strip()}


FORMAT = TextFormat(
    name="text",
    summary="Plain text; the file is one document",
    weak_suffixes=("txt", "text", "rst", "sgml", "sgm"),
    one_document=True,
    read=page_reader(text_sections),
)
