"""The postings component: for each term, the documents that hold it and how often.

It also holds the terms themselves, their frequencies and the documents' sizes, so it is all that a
plain search needs. `layout.py` explains how postings are packed, and `inversion.py` makes them.
"""

from ir_lm.storage.segment.component import Component, always
from ir_lm.storage.segment.postings.reader import PostingsReader
from ir_lm.storage.segment.postings.writer import PostingsWriter

POSTINGS = Component("postings", PostingsReader, PostingsWriter, is_chosen=always)
