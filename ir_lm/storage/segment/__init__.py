"""One immutable set of documents, made of components."""
