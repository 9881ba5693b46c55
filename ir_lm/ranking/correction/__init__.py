"""Spelling correction: the query that was likeliest meant, by the collection's language model.

It is a noisy channel. The intended query is the one with the greatest

    P(intended) · P(typed | intended)

- `slips` gives the second factor: how likely each slip of the fingers is.
- `lexicon` holds the live documents' words with their counts, and finds those near a typed one.
- `guesses` says what one word may have been meant to be.
- `context` says how much likelier a word is beside the query's other words.
- `typed` finds the words of a query that may be mended, and writes the mended ones back.
- `corrector` puts these together.
"""
