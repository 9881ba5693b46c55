"""One module for each format of documents. Each declares a `FORMAT`, which the registry lists."""
