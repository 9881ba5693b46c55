"""What people type into a search box: everyday operators, prefixes and synonyms.

- `syntax` finds the operators in a text. Whatever is not clearly one stays text.
- `synonyms` holds a user's list, and finds its entries in a query.
- `search_box` decides whether a text has any of these, or is plain.
- `targets` counts a word, a phrase, a prefix or a group of synonyms in the documents.
- `conditions` works out which documents the signs admit.
- `compiler` makes the scoring function, from all of these.
"""
