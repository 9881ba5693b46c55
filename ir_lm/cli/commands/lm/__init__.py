"""The `ir-lm lm` commands, for language models."""
