"""Changing an index: building and merging segments, and committing them.

`changes.py` has what users ask for, and each of those is one `transaction.py`. New documents become
drafts in `builder.py`, and old segments become drafts in `merge.py`. `assembly.py` writes both.
"""
