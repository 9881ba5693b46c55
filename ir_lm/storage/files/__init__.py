"""How an index's bytes are kept: checksummed files, a folder, and the manifest."""
