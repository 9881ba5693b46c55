"""Indexing and searching on a Dask cluster whose machines share storage.

Dask does the scheduling, the transport and the retries. Every task here may be run again.
"""

from ir_lm.errors import require

require("distributed", "dask")

from ir_lm.integrations.cluster.client import Cluster

__all__ = ["Cluster"]
