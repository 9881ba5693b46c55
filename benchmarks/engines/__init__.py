"""One adapter a file. An adapter imports its library only inside the engine's own process."""

from importlib import import_module

from benchmarks.engines.base import Engine

OURS = "ir-lm"
ADAPTERS = {
    OURS: "ir_lm.IrLm",
    "pisa": "pisa.Pisa",
    "lucene": "lucene.Lucene",
    "tantivy": "tantivy.Tantivy",
    "bm25s": "bm25s.Bm25s",
    "whoosh": "whoosh.Whoosh",
}
VARIANTS = {
    "ir-lm-checkout": "ir_lm.OtherCheckout",
    "ir-lm-fragmented": "ir_lm.Fragmented",
    "postings-read": "ir_lm.Floor",
}


def engine_class(name: str) -> type[Engine]:
    module, class_name = (ADAPTERS | VARIANTS)[name].split(".")
    found: type[Engine] = getattr(import_module(f"{__name__}.{module}"), class_name)
    return found
