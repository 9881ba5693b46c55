"""How documents, topics, judgements, runs and ARPA files are read and written."""
