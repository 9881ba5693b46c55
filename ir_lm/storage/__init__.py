"""Where the counts are: segments, the manifest and the writer. Knows no scoring."""
