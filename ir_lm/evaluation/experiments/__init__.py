"""Running several systems on a collection, and tuning them.

A `testbed` holds the collection and runs one system. `experiment` compares the `systems` on it.
`cross_validation` tunes a ranking, by `sweeps` over the settings of one of the `grids`.
"""
