"""The metadata component: each distinct key and value, with the documents that have it.

Filters and priors read it. `values.py` says when two values are equal, `facets.py` how a key and a
value become one string, and `reader.py` how those are stored. `readings.py` reads them as numbers
or, with `dates.py`, as dates.
"""

from ir_lm.storage.segment.component import Component
from ir_lm.storage.segment.metadata.reader import MetadataReader
from ir_lm.storage.segment.metadata.values import folded, spelling, values_under
from ir_lm.storage.segment.metadata.writer import MetadataWriter

__all__ = ["METADATA", "MetadataReader", "folded", "spelling", "values_under"]

METADATA = Component("metadata", MetadataReader, MetadataWriter)
