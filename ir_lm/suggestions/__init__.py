"""Query suggestions, made of the phrases that an index's documents use.

There is no query log and no table of phrases. Each suggestion is worked out from a small sample of
the documents, so it follows every add and delete, and costs about the same at any size.

- `suggest` holds the two functions that `Index` calls.
- `completion` goes on from what has been typed: `boundary la` gives `boundary layer`.
- `keywords` groups words that were typed in any order: `layer boundary` gives `boundary layer`.
- `sampler` draws the sample of documents that both of them read.
- `term_pool` holds all the terms that an unfinished word may have.
- `surface` finds words as people write them, since the index's own terms are stemmed.
"""
