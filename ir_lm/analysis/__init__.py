"""Which terms a text holds. One implementation for documents, queries and snippets."""
