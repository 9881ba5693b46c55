"""Plain text, where a file is one document. A text file that shows no other format is read so."""

from ir_lm.formats.documents.declaration import Page, TextFormat, page_reader, whole_text

FORMAT = TextFormat(
    name="text",
    summary="Plain text; the file is one document",
    weak_suffixes=("txt", "text", "sgml", "sgm"),
    one_document=True,
    read=page_reader(lambda source: Page(whole_text(source).strip())),
)
