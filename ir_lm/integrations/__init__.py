"""Bridges to other tools. Each needs its own extra."""

DATASET_PREFIX = "irds:"
"""Marks the name of a data set of ir_datasets, where a path is expected."""
