"""The earlier home of `ir_lm.language.text.sources`, until the commands import that."""

from ir_lm.language.text.sources import read_texts, texts_to_score

__all__ = ["read_texts", "texts_to_score"]
