"""Changing an index: building and merging segments, and committing them.

`changes.py` has what users ask for, and each of those is one `transaction.py`. New documents become
drafts in `builder.py`, and old segments become drafts in `merge.py`. `assembly.py` writes both.

The index has a record of each folder that it was given, which `bookkeeping.py` keeps true.
`homes.py` finds the record that a file belongs to.
`comparison.py` sets a folder beside its record, and `sync.py` acts on the differences.
"""
