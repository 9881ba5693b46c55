"""Plain text, where each line is a document. Nothing in a file shows this, so users must ask."""

from collections.abc import Iterator

from ir_lm.formats.documents.declaration import TextFormat
from ir_lm.formats.documents.keys import KeyRules
from ir_lm.formats.io.columns import InputTable
from ir_lm.formats.io.sources import TextSource
from ir_lm.records import DocumentBatch, Origin


def read_line_documents(source: TextSource, rules: KeyRules) -> Iterator[DocumentBatch]:
    """Read each line that is not blank as a document with the id `FILE:LINE`."""
    for block in source.blocks():
        numbered = zip(block.lines, block.text().split("\n"), strict=False)
        texts = {line: text for line, text in numbered if text.strip()}
        if texts:
            ids = [f"{rules.label}:{line}" for line in texts]
            columns = {"id": ids, "text": list(texts.values())}
            yield rules.from_table(InputTable(columns, len(ids), Origin(source.name, list(texts))))


FORMAT = TextFormat(
    name="lines", summary="Plain text; each line is a document", read=read_line_documents
)
