"""The files of language models: ARPA, grammars and stop-word lists."""
