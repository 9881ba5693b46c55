"""A study: the same systems on many collections, from one file to one table.

`plan` reads the file, with the `keys` that it may have and its `system_entries`. `conduct` runs an
experiment on each collection, through a `cache` that knows earlier work by its `fingerprints`.
`results` joins the experiments in one table, one `figure` and one report.
"""
